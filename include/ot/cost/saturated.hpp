// A thresholded cost, min(C, cap): beyond the cap all pairs cost the same, forbidden ones included.
#pragma once

#include <ot/core/options.hpp>
#include <ot/cost/bind.hpp>

namespace ot {
namespace detail {

template <BoundCost Inner>
struct CappedCost {
  Inner inner;
  double cap;

  [[nodiscard]] Index rows() const { return inner.rows(); }
  [[nodiscard]] Index cols() const { return inner.cols(); }
  [[nodiscard]] bool reads_by_row() const { return inner.reads_by_row(); }
  [[nodiscard]] bool may_forbid() const { return cap == infinity && inner.may_forbid(); }

  double operator()(Index i, Index j) const { return std::min(inner(i, j), cap); }

  void tile(Range rows, Range cols, double* out, Index stride) const {
    inner.tile(rows, cols, out, stride);
    for (Index r = 0; r < rows.size(); ++r) {
      auto line = Eigen::ArrayXd::Map(out + r * stride, cols.size());
      line = line.min(cap);
    }
  }

  [[nodiscard]] CappedCost transposed() const { return {inner.transposed(), cap}; }

  [[nodiscard]] auto subset(const IndexList& rows, const IndexList& cols) const {
    return CappedCost<decltype(inner.subset(rows, cols))>{inner.subset(rows, cols), cap};
  }
};

template <class C>
inline constexpr bool is_capped_cost = false;
template <class Inner>
inline constexpr bool is_capped_cost<CappedCost<Inner>> = true;

}  // namespace detail

template <std::copy_constructible C>
class Saturated {
 public:
  using Scalar = typename detail::CostScalar<C>::Type;

  Saturated(C cost, Number cap) : cost_(std::move(cost)), cap_(cap) {
    detail::require(cap_ > -infinity, "Saturated: cap is ", cap_, ": it must be a number or +inf");
  }

  [[nodiscard]] const C& cost() const { return cost_; }
  [[nodiscard]] double cap() const { return cap_; }

  template <DiscreteMeasure Mu, DiscreteMeasure Nu>
    requires CostBetween<C, Mu, Nu>
  [[nodiscard]] auto bind(const Mu& mu, const Nu& nu) const {
    auto inner = bind_cost(cost_, mu, nu);
    if constexpr (detail::is_capped_cost<decltype(inner)>) {
      inner.cap = std::min(inner.cap, cap_);
      return inner;
    } else {
      return detail::CappedCost<decltype(inner)>{std::move(inner), cap_};
    }
  }

 private:
  C cost_;
  double cap_;
};

}  // namespace ot
