// The Wasserstein distance Wₚ = (min ⟨‖x − y‖ᵖ, P⟩)^(1/p).
#pragma once

#include <ot/solve.hpp>

namespace ot {

template <PointMeasure Mu, PointMeasure Nu>
[[nodiscard]] double wasserstein(const Mu& mu, const Nu& nu, Number p = 2) {
  detail::require(p >= 1, "wasserstein: p is ", static_cast<double>(p), ": it must be at least 1");
  if (p == 2) return std::sqrt(solve(Problem{mu, nu}).cost);
  return std::pow(solve(Problem{mu, nu, EuclideanPower{p}}).cost, 1 / p);
}

}  // namespace ot
