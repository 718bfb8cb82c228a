// What each marginal rule means to Sinkhorn. Given the soft minimum s of a point, its best potential is
// clamp(ρ/(ρ + ε) · s, lower, upper): KL damps it, TV and Partial clamp it, and Balanced does neither.
#pragma once

#include <ot/core/vector_math.hpp>
#include <ot/problem/marginals.hpp>

namespace ot::detail {

struct SideRule {
  double rho = infinity;
  double lower = -infinity;
  double upper = infinity;

  [[nodiscard]] bool is_damped() const { return rho < infinity; }
  [[nodiscard]] bool is_clamped() const { return upper < infinity; }
  [[nodiscard]] bool is_exact() const { return !is_damped() && !is_clamped(); }
  [[nodiscard]] double damping(double epsilon) const { return 1 / (1 + epsilon / rho); }

  template <simd::Value V>
  [[nodiscard]] V clamp(V potential) const {
    return simd::min(simd::max(potential, V{} + lower), V{} + upper);
  }

  [[nodiscard]] simd::Doubles potential(simd::Doubles softmin, double epsilon) const {
    return clamp(softmin * damping(epsilon));
  }

  /// The mass that a point has once it takes that potential.
  [[nodiscard]] simd::Doubles mass(simd::Doubles weight, simd::Doubles softmin, double epsilon) const {
    if (is_exact()) return weight;
    const simd::Doubles exponent = (clamp(softmin) - softmin) * (1 / epsilon) - softmin * (1 / (rho + epsilon));
    return weight > 0.0 ? weight * simd::exp(exponent) : simd::Doubles{};
  }

  /// The mass that the rule asks of a point at its present potential.
  [[nodiscard]] simd::Doubles target(simd::Doubles weight, simd::Doubles softmin, simd::Doubles potential,
                                     double epsilon) const {
    if (!is_damped()) return mass(weight, softmin, epsilon);
    return weight > 0.0 ? weight * simd::exp(potential * (-1 / rho)) : simd::Doubles{};
  }

  /// This side's term of the dual objective: Σ w p, or Σ w ρ (1 − exp(−p/ρ)) under KL.
  [[nodiscard]] double value(const Eigen::VectorXd& weights, const Eigen::VectorXd& potentials) const {
    if (!is_damped()) return weights.dot(potentials);
    const auto term = [&](simd::Doubles weight, simd::Doubles p) {
      constexpr std::array series{1.0, -1.0 / 2, 1.0 / 6, -1.0 / 24, 1.0 / 120, -1.0 / 720, 1.0 / 5040};
      const simd::Doubles x = p * (1 / rho);
      const simd::Doubles gain = simd::abs(x) < 0.03 ? p * simd::polynomial(x, series) : rho * (1.0 - simd::exp(-x));
      return weight > 0.0 ? weight * gain : simd::Doubles{};
    };
    Eigen::VectorXd terms;
    map_packs(terms, term, weights, potentials);
    return terms.sum();
  }
};

struct MarginalPolicy {
  SideRule rows{};
  SideRule cols{};
  /// Under Partial, the mass to move. The ceiling of the rows is then 0, and that of the columns is an unknown.
  double moved = 0;

  [[nodiscard]] bool is_balanced() const { return rows.is_exact() && cols.is_exact(); }
  [[nodiscard]] bool is_partial() const { return moved > 0; }
  [[nodiscard]] MarginalPolicy transposed() const { return is_partial() ? *this : MarginalPolicy{cols, rows}; }
};

template <MarginalRule R, DiscreteMeasure Mu, DiscreteMeasure Nu>
MarginalPolicy marginal_policy([[maybe_unused]] const R& rule, [[maybe_unused]] const Mu& mu,
                               [[maybe_unused]] const Nu& nu) {
  if constexpr (std::same_as<R, KL>) {
    return {.rows = {.rho = rule.rho_a}, .cols = {.rho = rule.rho_b}};
  } else if constexpr (std::same_as<R, TV>) {
    return {.rows = {.lower = -rule.rho, .upper = rule.rho}, .cols = {.lower = -rule.rho, .upper = rule.rho}};
  } else if constexpr (std::same_as<R, Partial>) {
    return {.rows = {.upper = 0}, .cols = {.upper = 0}, .moved = movable_mass(rule, mu, nu)};
  } else {
    return {};
  }
}

/// The soft minimum of points that have these masses at these potentials; a lower bound where the mass is below
/// `least`.
inline simd::Doubles softmin_from_mass(simd::Doubles potential, simd::Doubles weight, simd::Doubles mass, double least,
                                       double epsilon) {
  const simd::Doubles ratio = simd::min(weight / simd::max(mass, simd::broadcast(least)), simd::broadcast(1e300));
  return weight > 0.0 ? potential + epsilon * simd::log(simd::max(ratio, simd::broadcast(1e-300))) : potential;
}

/// The highest potential among the points that have weight.
inline double highest_potential(const Eigen::VectorXd& potentials, const Eigen::VectorXd& weights) {
  return (weights.array() > 0).select(potentials, -infinity).maxCoeff();
}

/// The level above which the potentials hold `spare` of the weight.
inline double upper_quantile(const Eigen::VectorXd& potentials, const Eigen::VectorXd& weights, double spare) {
  IndexList order = support_of(weights);
  auto first = order.begin();
  for (auto last = order.end(); last - first > 1;) {
    const auto middle = first + (last - first) / 2;
    std::nth_element(first, middle, last, [&](Index i, Index j) { return potentials[i] > potentials[j]; });
    double above = 0;
    for (auto point = first; point != middle; ++point) above += weights[*point];
    if (above > spare) {
      last = middle;
    } else {
      spare -= above;
      first = middle;
    }
  }
  return potentials[*first];
}

/// The ceiling t at which points with these soft minima move a given mass: Σ w min(1, exp((t − s)/ε)) = moved.
inline double partial_ceiling(const Eigen::VectorXd& softmin, const Eigen::VectorXd& weights, double moved,
                              double epsilon) {
  const double total = weights.sum();
  const double pivot = upper_quantile(softmin, weights, std::max(total - moved, 0.0));
  if (moved >= total * (1 - 1e-14)) return highest_potential(softmin, weights);
  // The mass is concave and piecewise linear in exp(t/ε), and at least `moved` at the pivot. Newton's steps from
  // below rise to the root, each filling some more points.
  double ceiling = pivot - 700 * epsilon;
  Eigen::VectorXd shares;
  for (double full_before = -1;;) {
    double full = 0;
    shares = (pivot - softmin.array()) / epsilon;
    for (Index j = 0; j < shares.size(); ++j) {
      if (softmin[j] > ceiling) continue;
      full += weights[j];
      shares[j] = -infinity;
    }
    if (full == full_before) return ceiling;
    full_before = full;
    const double rest = weights.dot(exp_of(shares));
    if (!(rest > 0 && moved > full)) return ceiling;
    ceiling = std::max(ceiling, pivot + epsilon * std::log((moved - full) / rest));
  }
}

}  // namespace ot::detail
