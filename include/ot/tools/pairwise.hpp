// The matrix of transport costs between many measures, with the problems spread over threads.
#pragma once

#include <ot/cost/cosine.hpp>
#include <ot/solve.hpp>
#include <ot/solver/exact/workspace.hpp>
#include <ot/tools/transport_cost.hpp>

namespace ot {
namespace detail {

/// Solves the problems of one thread.
template <class Solver>
class PairSolver {
 public:
  template <TransportProblem P>
  double cost(const P& problem, const Solver& solver) {
    if constexpr (std::same_as<Solver, NetworkSimplex> && LinearProblem<P>) {
      return workspace_.solve(problem, solver).cost;
    } else if constexpr (std::same_as<Solver, QuantileOrSimplex>) {
      return suits_quantile(problem) ? solver.solve(problem).cost : workspace_.solve(problem, NetworkSimplex{}).cost;
    } else if constexpr (requires { solver.solve(problem).cost; }) {
      return solver.solve(problem).cost;
    } else {
      return transport_cost(problem, solver.solve(problem).plan);
    }
  }

 private:
  Workspace<double> workspace_;
};

/// The costs of all pairs, or of those on and above the diagonal.
template <Measure Mu, Measure Nu, class Cost, class Solver>
Eigen::MatrixXd solve_pairs(const std::vector<Mu>& sources, const std::vector<Nu>& targets, const Cost& cost,
                            const Solver& solver, bool upper) {
  const Index cols = std::ssize(targets);
  require_fits("pairwise", std::ssize(sources), cols, sizeof(double), "compare the measures in blocks");
  Eigen::MatrixXd costs(std::ssize(sources), cols);
  const Index grain = std::clamp<Index>(costs.size() / 1024, 1, 32);
  PerWorker<PairSolver<Solver>> workers(worker_count());
  parallel_for(divide_up(costs.size(), grain), infinity, [&](Index task, Index worker) {
    const Range pairs = task_range(task, grain, costs.size());
    for (Index k = pairs.begin; k < pairs.end; ++k) {
      const Index i = k / cols;
      const Index j = k % cols;
      if (upper && j < i) continue;
      try {
        costs(i, j) = workers[worker].cost(Problem{*(sources.begin() + i), *(targets.begin() + j), cost}, solver);
      } catch (const InvalidInput& error) {
        reject("pairwise: measures ", i, " and ", j, ": ", error.what());
      }
    }
  });
  return costs;
}

}  // namespace detail

/// Entry (i, j) is the cost from sources[i] to targets[j]. A callable cost and a progress callback are called from
/// several threads at once.
template <Measure Mu, Measure Nu, class Cost = SqEuclidean,
          SolverFor<Problem<Mu, Nu, Cost>> Solver = typename DefaultSolver<Problem<Mu, Nu, Cost>>::Type>
[[nodiscard]] Eigen::MatrixXd pairwise(const std::vector<Mu>& sources, const std::vector<Nu>& targets,
                                       const Cost& cost = {}, const Solver& solver = {}) {
  return detail::solve_pairs(sources, targets, cost, solver, false);
}

/// Entry (i, j) is the cost from measures[i] to measures[j]. With a built-in metric each pair is solved once.
template <Measure M, class Cost = SqEuclidean, class Solver = typename DefaultSolver<Problem<M, M, Cost>>::Type>
  requires(!std::ranges::range<Cost>) && SolverFor<Solver, Problem<M, M, Cost>>
[[nodiscard]] Eigen::MatrixXd pairwise(const std::vector<M>& measures, const Cost& cost = {},
                                       const Solver& solver = {}) {
  constexpr bool symmetric = Metric<Cost> || std::same_as<Cost, Cosine>;
  Eigen::MatrixXd costs = detail::solve_pairs(measures, measures, cost, solver, symmetric);
  for (Index j = 0; symmetric && j < costs.cols(); ++j) {
    for (Index i = j + 1; i < costs.rows(); ++i) costs(i, j) = costs(j, i);
  }
  return costs;
}

}  // namespace ot
