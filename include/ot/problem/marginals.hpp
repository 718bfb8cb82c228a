// The rules that tie a plan's row and column sums to the weights a and b.
#pragma once

#include <ot/core/options.hpp>
#include <ot/measure/weights.hpp>

namespace ot {

/// P1 = a and Pᵀ1 = b. The totals must agree.
struct Balanced {};

/// Adds ρₐ KL(P1 | a) + ρᵦ KL(Pᵀ1 | b). An infinite ρ keeps that marginal exact.
struct KL {
  explicit KL(Number rho) : KL(rho, rho) {}
  KL(Number source_rho, Number target_rho) : rho_a(source_rho), rho_b(target_rho) {
    detail::require(rho_a > 0 && rho_b > 0, "KL: rho is ", rho_a > 0 ? rho_b : rho_a, ": it must be positive");
  }

  double rho_a;
  double rho_b;
};

/// Adds ρ ‖P1 − a‖₁ + ρ ‖Pᵀ1 − b‖₁: mass stays where moving it would cost more than 2ρ.
struct TV {
  explicit TV(Number penalty) : rho(penalty.positive("TV: rho")) {}

  double rho;
};

/// Moves exactly `mass`, with P1 ≤ a and Pᵀ1 ≤ b.
struct Partial {
  explicit Partial(Number moved) : mass(moved.positive("Partial: mass")) {}

  double mass;
};

template <class R>
concept MarginalRule =
    std::same_as<R, Balanced> || std::same_as<R, KL> || std::same_as<R, TV> || std::same_as<R, Partial>;

namespace detail {

/// The relative difference between the totals of two measures that rounding alone can explain.
template <DiscreteMeasure Mu, DiscreteMeasure Nu>
double mass_tolerance(const Mu& mu, const Nu& nu) {
  const double precision = std::max(mu.weight_precision(), nu.weight_precision());
  return std::max(1e-9, precision * (16 + 2 * std::sqrt(static_cast<double>(std::max(mu.size(), nu.size())))));
}

/// The factor that brings the weights of nu to the total of mu. Throws if they differ by more than rounding.
template <DiscreteMeasure Mu, DiscreteMeasure Nu>
double balancing_factor(const Mu& mu, const Nu& nu) {
  const double factor = mu.total_mass() / nu.total_mass();
  require(std::abs(factor - 1) <= mass_tolerance(mu, nu), "mu has total mass ", mu.total_mass(), " but nu has ",
          nu.total_mass(), ": balanced transport needs equal totals; use normalized(), or Partial, TV or KL marginals");
  return factor;
}

/// The mass that a Partial rule moves. Throws if it exceeds the lighter measure by more than rounding.
template <DiscreteMeasure Mu, DiscreteMeasure Nu>
double movable_mass(const Partial& rule, const Mu& mu, const Nu& nu) {
  const double most = std::min(mu.total_mass(), nu.total_mass());
  require(rule.mass <= most * (1 + mass_tolerance(mu, nu)), "Partial: mass is ", rule.mass,
          ": it must not exceed the total mass of the lighter measure, ", most);
  return std::min(rule.mass, most);
}

}  // namespace detail
}  // namespace ot
