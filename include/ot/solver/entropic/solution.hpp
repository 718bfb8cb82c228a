// The plan that a dual point stands for, measured anew in double: what is reported does not rest on the rounded and
// truncated kernel that found it.
#pragma once

#include <ot/solver/entropic/dual.hpp>

namespace ot::detail {

/// In the kernel's order.
struct Solution {
  Eigen::VectorXd f;
  Eigen::VectorXd g;
  std::shared_ptr<const Coupling> coupling;
  double cost = 0;
  double objective = 0;
  double error = infinity;
  double gap = 0;
};

/// The masses that a rule asks of points that have these potentials and masses.
inline Eigen::VectorXd target_masses(const SideRule& rule, const Eigen::VectorXd& weights,
                                     const Eigen::VectorXd& potentials, const Eigen::VectorXd& masses, double epsilon) {
  const auto target = [&](simd::Doubles weight, simd::Doubles potential, simd::Doubles mass) {
    return rule.target(weight, softmin_from_mass(potential, weight, mass, 1e-300, epsilon), potential, epsilon);
  };
  Eigen::VectorXd targets;
  map_packs(targets, target, weights, potentials, masses);
  return targets;
}

/// The sweeps leave the potentials of columns with next to no mass behind; this gives them their best values.
inline Eigen::VectorXd with_light_columns(const Dual& dual) {
  const Eigen::VectorXd masses = dual.col_mass().cwiseMax(dual.col_target());
  if (!(masses.minCoeff() <= dual.light_mass())) return dual.g;
  SideRule rule = dual.policy().cols;
  if (dual.policy().is_partial()) rule.upper = highest_potential(dual.g, dual.b());
  const auto mend = [&](simd::Doubles now, simd::Doubles softmin, simd::Doubles mass) {
    return mass <= dual.light_mass() ? rule.potential(softmin, dual.epsilon()) : now;
  };
  Eigen::VectorXd g;
  map_packs(g, mend, dual.g, dual.kernel().column_softmin(dual.f(), dual.epsilon()), masses);
  return g;
}

inline Solution measure_solution(const Dual& dual, double tolerance) {
  const double epsilon = dual.epsilon();
  const Eigen::VectorXd& a = dual.a();
  const Eigen::VectorXd& b = dual.b();
  const MarginalPolicy& policy = dual.policy();
  Solution solution{.f = dual.f(), .g = with_light_columns(dual), .coupling = {}};
  Eigen::VectorXd& f = solution.f;
  Eigen::VectorXd& g = solution.g;
  if (policy.is_balanced()) {
    const double shift = (b.dot(g) - a.dot(f)) / (a.sum() + b.sum());
    f.array() += shift;
    g.array() -= shift;
  }
  solution.coupling = dual.kernel().coupling(f, g, epsilon, std::min(1e-3 * tolerance, 1e-6));
  const CouplingSums sums = solution.coupling->sums();
  const double mass = sums.rows.sum();
  const Eigen::VectorXd row_excess = sums.rows - target_masses(policy.rows, a, f, sums.rows, epsilon);
  const Eigen::VectorXd col_excess = sums.cols - target_masses(policy.cols, b, g, sums.cols, epsilon);
  const double excess = row_excess.cwiseAbs().sum() + col_excess.cwiseAbs().sum();
  const double spare = policy.is_partial() ? std::max(b.sum() - policy.moved, 0.0) * highest_potential(g, b) : 0;
  solution.cost = sums.cost;
  solution.error = std::isfinite(excess) ? Dual::relative(excess, mass) : infinity;
  // The dual's error is of second order in the marginal error; the primal's is of first.
  solution.objective = policy.rows.value(a, f) + policy.cols.value(b, g) - spare - epsilon * (mass - a.sum() * b.sum());
  solution.gap = Dual::relative(std::abs(row_excess.dot(f) + col_excess.dot(g)),
                                std::max(std::abs(solution.objective), epsilon * mass));
  return solution;
}

}  // namespace ot::detail
