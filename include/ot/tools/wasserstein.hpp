// The Wasserstein distance Wₚ = (min ⟨‖x − y‖ᵖ, P⟩)^(1/p). W∞ is the longest move that no plan can avoid.
#pragma once

#include <ot/solve.hpp>
#include <ot/solver/closed_form/line_distance.hpp>

namespace ot {

/// `p` may be ot::infinity if the points are one-dimensional.
template <PointMeasure Mu, PointMeasure Nu>
[[nodiscard]] double wasserstein(const Mu& mu, const Nu& nu, Number p = 2) {
  detail::require(p >= 1, "wasserstein: p is ", static_cast<double>(p), ": it must be at least 1");
  detail::require_same_dimension(mu.dimension(), nu.dimension());
  if (mu.dimension() == 1) return detail::line_distance(mu, nu, p);
  detail::require(p < infinity, "wasserstein: p is inf and the points have dimension ", mu.dimension(),
                  ": an infinite p needs one-dimensional points; give a finite p");
  if (p == 2) return std::sqrt(solve(Problem{mu, nu}, NetworkSimplex{}).cost);
  return std::pow(solve(Problem{mu, nu, EuclideanPower{p}}, NetworkSimplex{}).cost, 1 / p);
}

template <Real T, Real U>
[[nodiscard]] double wasserstein(const Gaussian<T>& mu, const Gaussian<U>& nu, Number p = 2) {
  detail::require(p == 2, "wasserstein: p is ", static_cast<double>(p),
                  ": between Gaussians it must be 2; for another p use clouds, which ot::sample draws");
  return std::sqrt(solve(Problem{mu, nu}).cost);
}

}  // namespace ot
