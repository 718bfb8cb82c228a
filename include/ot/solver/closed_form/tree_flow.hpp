// Exact transport under a tree metric, balanced or with TV marginals, in time that is linear or nearly so.
#pragma once

#include <ot/core/driver.hpp>
#include <ot/core/simd_vector.hpp>
#include <ot/problem/duality_gap.hpp>
#include <ot/problem/problem.hpp>
#include <ot/problem/result.hpp>
#include <ot/problem/solver.hpp>
#include <ot/solver/closed_form/tree_balance.hpp>
#include <ot/solver/closed_form/tree_unbalanced.hpp>

namespace ot {
namespace detail {

template <class P>
concept TreeProblem = TransportProblem<P> && DiscreteMeasure<typename P::Source> &&
                      DiscreteMeasure<typename P::Target> && std::same_as<typename P::Cost, TreeCost> &&
                      (std::same_as<typename P::Marginals, Balanced> || std::same_as<typename P::Marginals, TV>);

struct TreeSolution {
  Buffer<double> moved;       ///< By each source, and then by each target.
  Buffer<double> flows;       ///< Up the edge of each node.
  Buffer<double> potentials;  ///< Of each node: f is this plus the offset, and g is minus that.
  double offset = 0;
  double cost = 0;
  double penalty = 0;
  double noise = 0;  ///< How far rounding may part the primal and dual objectives.
};

inline Buffer<double> concatenate(const std::array<ScaledMasses, 2>& masses) {
  Buffer<double> all;
  all.reserve(masses[0].size + masses[1].size);
  for (const ScaledMasses& side : masses) {
    for (Index k = 0; k < side.size; ++k) all.push_back(side.factor * side.values[k]);
  }
  return all;
}

inline TreeSolution solve_tree(const TreeCost& cost, const std::array<ScaledMasses, 2>& masses, Balanced) {
  const Tree& tree = cost.tree();
  TreeSolution solution{concatenate(masses), Buffer<double>(tree.size()), Buffer<double>(tree.size())};
  solution.cost = balance_tree(cost, masses, [&](Index node, double flow) { solution.flows[node] = flow; });
  tree.for_each_downwards([&](Index node, Index parent, double length) {
    const double flow = solution.flows[node];
    solution.potentials[node] = solution.potentials[parent] + (flow == 0 ? 0 : std::copysign(length, flow));
  });
  solution.noise = infinity;
  return solution;
}

/// The longest path from the root, and the most edges on one.
inline std::pair<double, double> tree_height(const Tree& tree) {
  Buffer<std::pair<double, double>> heights(tree.size());
  tree.for_each_upwards([&](Index node, Index parent, double length) {
    heights[parent] = {std::max(heights[parent].first, heights[node].first + length),
                       std::max(heights[parent].second, heights[node].second + 1)};
  });
  return heights[tree.root()];
}

inline TreeSolution solve_tree(const TreeCost& cost, const std::array<ScaledMasses, 2>& masses, TV rule) {
  const Tree& tree = cost.tree();
  const auto& [a, b] = masses;
  cost.require_sizes(a.size, b.size);
  Buffer<double> supply(tree.size());
  Buffer<double> demand(tree.size());
  for (Index i = 0; i < a.size; ++i) supply[cost.source_node(i)] += a.values[i];
  for (Index j = 0; j < b.size; ++j) demand[cost.target_node(j)] += b.values[j];

  // Once ρ exceeds every distance the plan no longer depends on it, and a larger one would only cost digits.
  const auto [height, edges] = tree_height(tree);
  const double rho = height > 0 ? std::min(rule.rho, 2 * height) : rule.rho;
  const double tolerance = 8 * machine_epsilon * rho * (edges + 1);
  TreeSolution solution{concatenate(masses), {}, bounded_tree_potentials(tree, supply, demand, rho)};
  auto [flows, surplus] = complementary_flows(tree, supply, demand, solution.potentials, rho, tolerance);
  double left_behind = 0;
  for (Index node = 0; node < tree.size(); ++node) {
    solution.cost += tree.length(node) * std::abs(flows[node]);
    left_behind += std::abs(surplus[node]);
  }
  for (Index atom = 0; atom < solution.moved.size(); ++atom) {
    const bool source = atom < a.size;
    const Index node = source ? cost.source_node(atom) : cost.target_node(atom - a.size);
    const double kept = source ? surplus[node] : -surplus[node];
    if (kept > 0) solution.moved[atom] *= std::max(0.0, 1 - kept / (source ? supply : demand)[node]);
  }
  solution.flows = std::move(flows);
  solution.penalty = rule.rho * (rho < rule.rho ? std::abs(a.total - b.total) : left_behind);
  solution.offset = a.total == b.total ? 0 : std::copysign(rule.rho - rho, a.total - b.total);
  solution.noise = 16 * tolerance * (a.total + b.total);
  return solution;
}

template <Real T>
Result<SparsePlan<T>> tree_result(const TreeCost& cost, const std::array<ScaledMasses, 2>& masses,
                                  TreeSolution solution) {
  const auto& [a, b] = masses;
  Result<SparsePlan<T>> result;
  result.cost = solution.cost;
  result.objective = solution.cost + solution.penalty;
  require(result.objective < infinity, "TreeFlow: the cost leaves the range of a double: rescale the lengths");
  result.f.resize(a.size);
  result.g.resize(b.size);
  for (Index i = 0; i < a.size; ++i) result.f[i] = solution.potentials[cost.source_node(i)];
  for (Index j = 0; j < b.size; ++j) result.g[j] = -solution.potentials[cost.target_node(j)];
  DualSum dual;
  dual.add(1, simd::dot(a.values, result.f.data(), a.size));
  dual.add(b.factor, simd::dot(b.values, result.g.data(), b.size));
  dual.add(a.total - b.total, solution.offset);
  result.f.array() += solution.offset;
  result.g.array() -= solution.offset;

  TreeMatching matching(cost, a.size, std::move(solution.moved), solution.flows);
  result.report.marginal_error = matching.unmoved() / std::min(a.total, b.total);
  result.plan = {a.size, b.size, std::move(matching).entries()};
  result.report.gap = dual.gap_to(result.objective);
  if (std::abs(result.objective - dual.value()) > 1e-9 * result.objective + solution.noise) {
    result.report.status = Status::stalled;
    throw NotConverged(message("TreeFlow did not converge: rounding leaves a relative gap of ", result.report.gap,
                               "; use NetworkSimplex"),
                       result.report);
  }
  return result;
}

}  // namespace detail

/// The default solver for a TreeCost with Balanced or TV marginals.
struct TreeFlow {
  template <TransportProblem P>
  [[nodiscard]] auto solve(const P& problem) const {
    if constexpr (detail::TreeProblem<P>) {
      const detail::Stopwatch clock;
      std::array masses{detail::masses_of(problem.mu), detail::masses_of(problem.nu)};
      if constexpr (std::same_as<typename P::Marginals, Balanced>)
        masses = detail::balanced_masses(problem.mu, problem.nu);
      auto result = detail::tree_result<typename P::Scalar>(
          problem.cost, masses, detail::solve_tree(problem.cost, masses, problem.marginals));
      result.report.seconds = clock.seconds();
      return result;
    } else {
      static_assert(detail::never<P>,
                    "ot::TreeFlow needs a TreeCost and Balanced or TV marginals: use ot::NetworkSimplex or "
                    "ot::Sinkhorn for this problem");
    }
  }
};

/// The tree-Wasserstein distance W₁ alone, in one pass over the nodes.
template <DiscreteMeasure Mu, DiscreteMeasure Nu>
[[nodiscard]] double tree_wasserstein(const Mu& mu, const Nu& nu, const TreeCost& cost) {
  return detail::balance_tree(cost, detail::balanced_masses(mu, nu), [](Index, double) {});
}

}  // namespace ot
