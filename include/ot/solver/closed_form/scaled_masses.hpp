// The weights of a problem as the closed forms read them: in double, without a copy.
#pragma once

#include <array>
#include <ot/problem/marginals.hpp>

namespace ot::detail {

/// The weights of a measure, times the factor that balances it against another.
struct ScaledMasses {
  const double* values;
  Index size;
  double factor;
  double total;  ///< After scaling.
};

template <DiscreteMeasure M>
ScaledMasses masses_of(const M& measure) {
  return {measure.masses().data(), measure.size(), 1, measure.total_mass()};
}

/// Throws unless the totals agree to within rounding.
template <DiscreteMeasure Mu, DiscreteMeasure Nu>
std::array<ScaledMasses, 2> balanced_masses(const Mu& mu, const Nu& nu) {
  return {masses_of(mu), ScaledMasses{nu.masses().data(), nu.size(), balancing_factor(mu, nu), mu.total_mass()}};
}

}  // namespace ot::detail
