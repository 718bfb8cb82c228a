// Checks any plan and potentials against the unregularised problem, over all pairs, by linear programming duality.
#pragma once

#include <ot/core/sort_order.hpp>
#include <ot/problem/duality_gap.hpp>
#include <ot/tools/c_transform.hpp>
#include <ot/tools/transport_cost.hpp>

namespace ot {

struct Certificate {
  double cost = 0;            ///< ⟨C, P⟩.
  double objective = 0;       ///< The cost plus the penalty of TV marginals.
  double lower_bound = 0;     ///< No feasible plan has a lower objective. Valid whatever the potentials are.
  double gap = 0;             ///< From the lower bound up to the objective, relative to the larger of them.
  double marginal_error = 0;  ///< The L1 violation of the marginal rule and of P ≥ 0, over the mass.
  double dual_error = 0;      ///< The largest fᵢ + gⱼ − Cᵢⱼ, relative to the mean cost plus the potentials' spread.
  double tolerance = 0;       ///< What rounding can explain for this input: 2e-9 in double, more for float weights.

  /// Whether the potentials prove the plan optimal.
  [[nodiscard]] bool optimal() const { return optimal(tolerance); }
  [[nodiscard]] bool optimal(double within) const {
    return gap <= within && marginal_error <= within && dual_error <= within;
  }
};

namespace detail {

/// One side of a certificate: its weights, the plan's sums there, and its potential.
struct CertifiedSide {
  Eigen::VectorXd weights;
  Eigen::VectorXd sums;
  Eigen::VectorXd potential;

  [[nodiscard]] double distance() const { return (sums - weights).lpNorm<1>(); }
  [[nodiscard]] double spread() const { return potential.maxCoeff() - potential.minCoeff(); }

  /// Adds the least Σ pᵢ fᵢ over all p ≤ weights of the given mass.
  void add_cheapest(double mass, DualSum& dual) const {
    AccurateSum taken;
    for (const Index i : sorted_order(potential.data(), potential.size())) {
      const double weight = std::clamp(mass - taken.value(), 0.0, weights[i]);
      dual.add(weight, potential[i]);
      taken += weight;
    }
  }
};

}  // namespace detail

/// For Balanced, Partial and TV marginals. It takes one pricing pass.
template <DiscreteProblem P, Plan Coupling, DenseExpression F, DenseExpression G>
  requires(!std::same_as<typename P::Marginals, KL>)
[[nodiscard]] Certificate certify(const P& problem, const Coupling& plan, const F& f, const G& g) {
  using namespace detail;
  using Rule = typename P::Marginals;
  const auto cost = problem.bound_cost();
  Certificate result{.cost = cost_of_plan(cost, plan), .tolerance = 2 * mass_tolerance(problem.mu, problem.nu)};
  if constexpr (std::same_as<typename Coupling::Scalar, float>) result.tolerance = std::max(result.tolerance, 1e-6);
  result.objective = result.cost;

  CertifiedSide rows{problem.mu.masses(), Eigen::VectorXd::Zero(cost.rows()), checked_potential("f", f, cost.rows())};
  CertifiedSide cols{problem.nu.masses(), Eigen::VectorXd::Zero(cost.cols()), checked_potential("g", g, cost.cols())};
  double violation = 0;
  for_each_entry(plan, [&](Index i, Index j, double entry) {
    rows.sums[i] += entry;
    cols.sums[j] += entry;
    violation -= std::min(entry, 0.0);
  });
  double mass = problem.mu.total_mass();
  if constexpr (std::same_as<Rule, TV>) {
    cols.potential = cols.potential.cwiseMax(-problem.marginals.rho).cwiseMin(problem.marginals.rho);
  } else {
    // A constant moved between f and g means nothing, and must not widen the allowance for rounding.
    const double shift = rows.weights.dot(rows.potential) / mass;
    rows.potential.array() -= shift;
    cols.potential.array() += shift;
  }
  // The last digits of a huge potential, as on a light outlier, must not weigh on all the rows.
  cols.potential -= 8 * machine_epsilon * cols.potential.cwiseAbs();
  const Eigen::VectorXd feasible = rows.potential.cwiseMin(row_minima(cost, cols.potential));
  const double excess = (rows.potential - feasible - 8 * machine_epsilon * rows.potential.cwiseAbs()).maxCoeff();
  if (excess > 0) result.dual_error = excess / (std::abs(result.cost) / mass + rows.spread() + cols.spread());
  rows.potential = feasible;

  DualSum dual;
  if constexpr (std::same_as<Rule, Balanced>) cols.weights *= balancing_factor(problem.mu, problem.nu);
  if constexpr (std::same_as<Rule, Partial>) mass = movable_mass(problem.marginals, problem.mu, problem.nu);
  for (const CertifiedSide* side : {&rows, &cols}) {
    if constexpr (std::same_as<Rule, Partial>) {
      violation += (side->sums - side->weights).cwiseMax(0).sum() + std::abs(side->sums.sum() - mass) / 2;
      side->add_cheapest(mass, dual);
    } else if constexpr (std::same_as<Rule, TV>) {
      const double rho = problem.marginals.rho;
      result.objective += rho * side->distance();
      // Sums that should equal the weights carry rounding, which ρ magnifies.
      dual.allow(rho * side->sums.sum());
      for (Index i = 0; i < side->weights.size(); ++i) dual.add(side->weights[i], std::min(side->potential[i], rho));
    } else {
      violation += side->distance();
      for (Index i = 0; i < side->weights.size(); ++i) dual.add(side->weights[i], side->potential[i]);
    }
  }
  result.marginal_error = violation / mass;
  result.lower_bound = dual.value();
  result.gap = dual.gap_to(result.objective);
  if constexpr (std::same_as<Rule, TV>) {
    // A potential below −ρ would reward overfilling its point without end.
    if (feasible.minCoeff() < -problem.marginals.rho * (1 + 1e-12)) result.lower_bound = -(result.gap = infinity);
  }
  return result;
}

template <DiscreteProblem P, class R>
  requires requires(const P& problem, const R& result) { certify(problem, result.plan, result.f, result.g); }
[[nodiscard]] Certificate certify(const P& problem, const R& result) {
  return certify(problem, result.plan, result.f, result.g);
}

}  // namespace ot
