// Outlier-robust transport (ROBOT; Mukherjee, Guha, Solomon, Sun and Yurochkin, 2021): exact transport with the cost
// capped at 2λ. Mass that travels at the cap has no partner within reach, and is reported as outlying.
#pragma once

#include <ot/cost/saturated.hpp>
#include <ot/solver/exact/network_simplex.hpp>

namespace ot {

struct Outliers {
  std::vector<Index> indices;  ///< The points more than half of whose weight is outlying, in ascending order.
  Eigen::VectorXd mass;        ///< The outlying mass of every point.
};

template <Real T>
struct RobustResult : Result<SparsePlan<T>> {
  Outliers source_outliers;
  Outliers target_outliers;
};

/// The result is that of the same problem with the cost Saturated{cost, 2λ}.
template <DiscreteProblem P>
  requires std::same_as<typename P::Marginals, Balanced>
[[nodiscard]] RobustResult<typename P::Scalar> robust_transport(const P& problem, Number lambda,
                                                                const NetworkSimplex& solver = {}) {
  const double cap = 2 * lambda.positive("robust_transport: lambda");
  RobustResult<typename P::Scalar> result{solver.solve(Problem{problem.mu, problem.nu, Saturated{problem.cost, cap}}),
                                          {{}, Eigen::VectorXd::Zero(problem.mu.size())},
                                          {{}, Eigen::VectorXd::Zero(problem.nu.size())}};
  const auto cost = problem.bound_cost();
  for (const Flow& flow : result.plan.entries()) {
    if (cost(flow.row, flow.col) <= cap) continue;
    result.source_outliers.mass[flow.row] += flow.mass;
    result.target_outliers.mass[flow.col] += flow.mass;
  }
  const auto name = [](Outliers& outliers, const Eigen::VectorXd& weights) {
    for (Index i = 0; i < weights.size(); ++i) {
      if (2 * outliers.mass[i] > weights[i]) outliers.indices.push_back(i);
    }
  };
  name(result.source_outliers, problem.mu.masses());
  name(result.target_outliers, problem.nu.masses());
  return result;
}

}  // namespace ot
