// Weighted atoms in ascending order on a line, and the convex cost |x − y|ᵖ between them.
#pragma once

#include <ot/core/simd_math.hpp>
#include <ot/core/sort_order.hpp>
#include <ot/solver/closed_form/scaled_masses.hpp>

namespace ot::detail {

/// |t|ᵖ for p ≥ 1.
class LinePower {
 public:
  LinePower(std::string_view solver, double p) : p_(p) {
    require(p >= 1, solver, ": the power of the cost is ", p,
            ": sorting solves only convex costs, with a power of at least 1; use NetworkSimplex");
  }

  [[nodiscard]] double p() const { return p_; }

  template <simd::Value V>
  V operator()(V t) const {
    if (p_ == 2) return t * t;
    return p_ == 1 ? simd::abs(t) : simd::pow(simd::abs(t), p_);
  }

  /// The derivative; 0 at the corner of |t|.
  [[nodiscard]] double slope(double t) const {
    if (p_ == 2 || t == 0) return 2 * t;
    return std::copysign(p_ == 1 ? 1 : p_ * std::pow(std::abs(t), p_ - 1), t);
  }

  /// Refuses atoms up to `extent` apart whose costs a double cannot hold.
  void require_representable(double extent) const {
    const double largest = (*this)(extent);
    require(extent == 0 || (largest < 1e280 && largest > 1e-280), "the points lie up to ", extent,
            " apart, so their costs leave the range of a double: rescale the coordinates");
  }

 private:
  double p_;
};

/// A view of sorted atoms.
struct Line {
  const double* position;
  const double* mass;
  Index size;
  Index median;  ///< The first atom at which the running mass reaches half of the total.
};

inline Line make_line(const double* position, const double* mass, Index size, double total) {
  Index median = 0;
  for (double below = mass[0]; below < total / 2 && median + 1 < size;) below += mass[++median];
  return {position, mass, size, median};
}

/// The largest distance between an atom of x and one of y.
inline double extent_of(const Line& x, const Line& y) {
  return std::max(x.position[x.size - 1] - y.position[0], y.position[y.size - 1] - x.position[0]);
}

/// Owns sorted atoms and remembers their original indices. It can be refilled without allocating.
class SortedAtoms {
 public:
  template <Real T>
  void assign(const T* positions, const ScaledMasses& masses, OrderSorter& sorter) {
    const Index count = masses.size;
    sorter.sort(positions, count, position_.reserve(count), order_.reserve(count));
    double* mass = mass_.reserve(count);
    const double factor = masses.factor;
    for (Index k = 0; k < count; ++k) {
      __builtin_prefetch(masses.values + order_[std::min(k + 64, count - 1)]);
      mass[k] = masses.values[order_[k]] * factor;
    }
    line_ = make_line(position_.data(), mass, count, masses.total);
  }

  [[nodiscard]] const Line& line() const { return line_; }

  /// The original index of the k-th lowest atom.
  [[nodiscard]] std::int32_t origin(Index k) const { return order_[k]; }

  /// Puts one value for each atom back in the original order.
  template <Real T>
  void unsort(const double* by_rank, T* out) const {
    for (Index k = 0; k < line_.size; ++k) {
      __builtin_prefetch(out + order_[std::min(k + 64, line_.size - 1)], 1);
      out[order_[k]] = static_cast<T>(by_rank[k]);
    }
  }

 private:
  Scratch<double> position_;
  Scratch<double> mass_;
  Scratch<std::int32_t> order_;
  Line line_{};
};

}  // namespace ot::detail
