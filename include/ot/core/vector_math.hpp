// Entry-by-entry formulas on vectors of doubles, evaluated in packs.
#pragma once

#include <ot/core/parallel.hpp>
#include <ot/core/simd_math.hpp>

namespace ot::detail {

/// outᵢ = formula(inᵢ...), where the formula works on packs. `out` may be one of the inputs.
template <class Formula, std::same_as<Eigen::VectorXd>... Rest>
void map_packs(Eigen::VectorXd& out, const Formula& formula, const Eigen::VectorXd& first, const Rest&... rest) {
  out.resize(first.size());
  parallel_ranges(first.size(), 8192, 1, [&](Range range) {
    for (Index i = range.begin; i < range.end; i += simd::lanes<double>) {
      const Index count = range.end - i;
      const simd::Doubles value =
          formula(simd::load_first(first.data() + i, count, 1.0), simd::load_first(rest.data() + i, count, 1.0)...);
      simd::store_first(out.data() + i, count, value);
    }
  });
}

/// eˣ of each entry, exactly 0 where it underflows.
inline Eigen::VectorXd exp_of(Eigen::VectorXd x) {
  map_packs(x, [](simd::Doubles value) { return simd::exp(value); }, x);
  return x;
}

/// The logarithm of each entry, −∞ for 0.
inline Eigen::VectorXd log_of(Eigen::VectorXd x) {
  map_packs(x, [](simd::Doubles value) { return simd::log(value); }, x);
  return x;
}

/// log Σ exp(xᵢ).
inline double log_sum_exp(const Eigen::VectorXd& x) {
  const double top = x.maxCoeff();
  return top == -infinity ? top : top + std::log(exp_of(x.array() - top).sum());
}

}  // namespace ot::detail
