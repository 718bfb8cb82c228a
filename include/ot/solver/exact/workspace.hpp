// Solves many small exact problems one after another without allocating. Keep one workspace per thread.
//
//   ot::Workspace<double> workspace;
//   for (const auto& problem : problems) total += workspace.solve(problem).cost;
#pragma once

#include <ot/solver/exact/network_simplex.hpp>

namespace ot {

/// Once it has seen problems as large, a workspace allocates nothing for up to 160 × 160 pairs, given as a DenseCost or
/// as clouds with a built-in metric other than Cosine. It solves any other exact problem too, with allocation.
template <Real T = double>
class Workspace {
 public:
  /// A Result that borrows from the workspace, and is valid until its next solve.
  struct Answer {
    double cost;
    double objective;
    const SparsePlan<T>& plan;
    Eigen::Map<const Eigen::VectorXd> f;
    Eigen::Map<const Eigen::VectorXd> g;
    Report report;
  };

  template <LinearProblem P>
  Answer solve(const P& problem, const NetworkSimplex& settings = {}) {
    return run(problem, settings, nullptr);
  }

  /// Starts from a Result, or from an Answer of any workspace, this one included.
  template <LinearProblem P, class Previous>
    requires std::same_as<Previous, Answer> || std::same_as<Previous, Result<SparsePlan<T>>>
  Answer solve(const P& problem, const NetworkSimplex& settings, const Previous& previous) {
    const detail::WarmStart warm = detail::warm_start_from(problem, previous);
    return run(problem, settings, &warm);
  }

 private:
  template <LinearProblem P>
  Answer run(const P& problem, const NetworkSimplex& settings, const detail::WarmStart* warm) {
    buffers_.solve(problem, settings, warm);
    detail::ExactSolution& solution = buffers_.transport.solution;
    const auto& [f, g] = potentials_ = solution.potentials;
    detail::Flows entries = std::move(plan_).release();
    entries.reserve(f.size() + g.size());
    entries = solution.flows;
    plan_ = {f.size(), g.size(), std::move(entries)};
    return {solution.cost,        buffers_.transport.objective, plan_,
            {f.data(), f.size()}, {g.data(), g.size()},         buffers_.transport.report};
  }

  detail::ExactBuffers buffers_;
  SparsePlan<T> plan_;
  detail::BothSides<detail::Buffer<double>> potentials_;
};

}  // namespace ot
