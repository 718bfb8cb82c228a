// How far a sparse plan and feasible potentials are from the optimum of KL-unbalanced transport without entropy.
#pragma once

#include <ot/core/report.hpp>
#include <ot/plan/sparse_plan.hpp>
#include <ot/problem/duality_gap.hpp>

namespace ot::detail {

class KlCertificate {
 public:
  explicit KlCertificate(double transport_cost) : primal_(transport_cost) {}

  /// Counts one side, whose points have these masses in the plan.
  void add(const Eigen::VectorXd& weights, const Eigen::VectorXd& masses, const Eigen::VectorXd& potentials,
           double rho) {
    mass_ = masses.sum();
    for (Index k = 0; k < weights.size(); ++k) {
      if (weights[k] == 0) continue;
      excess_ += std::abs(masses[k] - weights[k] * std::exp(-potentials[k] / rho));
      dual_.add(weights[k], rho == infinity ? potentials[k] : -rho * std::expm1(-potentials[k] / rho));
      if (rho == infinity) continue;
      primal_ += rho * weights[k] * divergence(masses[k] / weights[k]);
      dual_.allow(rho * machine_epsilon * 1e4 * masses[k]);  // Rounding a mass adds its square to the penalty.
    }
  }

  [[nodiscard]] Iteration record() const {
    const double marginal_error = excess_ <= 1e-290 ? 0 : excess_ / mass_;
    const double gap = dual_.gap_to(primal_);
    return {.error = std::max(gap, marginal_error), .marginal_error = marginal_error, .gap = gap, .objective = primal_};
  }

 private:
  /// x log x − x + 1, with its digits kept near x = 1.
  static double divergence(double x) { return x > 0 ? x * std::log(x) - (x - 1) : 1; }

  double primal_;
  DualSum dual_;
  double excess_ = 0;
  double mass_ = 0;
};

}  // namespace ot::detail
