// The second seam: "which pairs have Cᵢⱼ − fᵢ − gⱼ < 0?" Every implementation answers exactly, up to rounding, and
// differs only in how much of the matrix it can skip.
#pragma once

#include <memory>
#include <ot/core/parallel.hpp>
#include <ot/cost/bound_cost.hpp>

namespace ot::detail {

class Pricing {
 public:
  /// As `most`, asks for every pair below the threshold.
  static constexpr Index all = 0;
  static constexpr Index longest_shortlist = 16;

  Pricing() = default;
  Pricing(const Pricing&) = delete;
  Pricing& operator=(const Pricing&) = delete;
  virtual ~Pricing() = default;

  /// The pairs with Cᵢⱼ − gⱼ < fᵢ, with their costs: each row's `most` lowest, the lowest first, or `all` in any order.
  /// A row's pairs are adjacent. Add a threshold to f; fᵢ = +∞ sets none, and −∞ in f or g leaves a point out.
  virtual Pairs below(const Eigen::VectorXd& f, const Eigen::VectorXd& g, Index most) = 0;
};

/// The pairs that body(Range, Pairs&) finds in each range of rows, in order.
template <std::invocable<Range, Pairs&> Body>
Pairs collect_pairs(Index rows, Index grain, double work_each, const Body& body) {
  const Buffer<Pairs> parts = parallel_map(rows, grain, work_each, [&](Range range) {
    Pairs found;
    body(range, found);
    return found;
  });
  Index count = 0;
  for (const Pairs& part : parts) count += part.size();
  Pairs pairs;
  pairs.reserve(count);
  for (const Pairs& part : parts) pairs.append(part);
  return pairs;
}

/// How the rows, or the columns, of one cost are numbered in another; −1 where one is absent from it.
struct Relabelling {
  IndexList inner_of;
  IndexList outer_of;

  /// Outer point k is inner point picked[k], of `count`.
  static Relabelling picking(IndexList picked, Index count) {
    IndexList outer_of(count, -1);
    for (Index k = 0; k < picked.size(); ++k) outer_of[picked[k]] = k;
    return {std::move(picked), std::move(outer_of)};
  }

  [[nodiscard]] Relabelling inverse() const { return {outer_of, inner_of}; }

  [[nodiscard]] Eigen::VectorXd inward(const Eigen::VectorXd& potentials) const {
    Eigen::VectorXd inner(outer_of.size());
    for (Index k = 0; k < inner.size(); ++k) inner[k] = outer_of[k] < 0 ? -infinity : potentials[outer_of[k]];
    return inner;
  }
};

/// Prices in the order that suits `inner`, and answers in the caller's.
class RelabelledPricing final : public Pricing {
 public:
  RelabelledPricing(std::unique_ptr<Pricing> inner, Relabelling rows, Relabelling cols)
      : inner_(std::move(inner)), rows_(std::move(rows)), cols_(std::move(cols)) {}

  Pairs below(const Eigen::VectorXd& f, const Eigen::VectorXd& g, Index most) override {
    Pairs pairs = inner_->below(rows_.inward(f), cols_.inward(g), most);
    for (Pair& pair : pairs) pair = pair_at(rows_.outer_of[pair.row], cols_.outer_of[pair.col], pair.cost);
    return pairs;
  }

 private:
  std::unique_ptr<Pricing> inner_;
  Relabelling rows_;
  Relabelling cols_;
};

inline Eigen::VectorXd no_threshold(Index rows) { return Eigen::VectorXd::Constant(rows, infinity); }

/// Lowers each fᵢ to the least Cᵢⱼ − gⱼ among the pairs.
inline void lower_to(const Pairs& pairs, const Eigen::VectorXd& g, Eigen::VectorXd& f) {
  for (const Pair& pair : pairs) f[pair.row] = std::min(f[pair.row], pair.cost - g[pair.col]);
}

}  // namespace ot::detail
