// Exact transport: the plan that minimises ⟨C, P⟩, with potentials that prove it. The plan has fewer than n + m
// entries, memory is linear in n + m beyond the caller's own data, and there is no limit on the number of pivots.
//
//   auto result = ot::solve(ot::Problem{ot::PointCloud{X}, ot::PointCloud{Y}}, ot::NetworkSimplex{});
#pragma once

#include <ot/problem/problem.hpp>
#include <ot/problem/result.hpp>
#include <ot/problem/solver.hpp>
#include <ot/solver/exact/reductions.hpp>
#include <ot/solver/exact/small_clouds.hpp>

namespace ot {

template <class P>
concept LinearProblem = DiscreteProblem<P> && !std::same_as<typename P::Marginals, KL>;

namespace detail {

/// Every buffer that exact solves can reuse.
struct ExactBuffers {
  ExactTransport transport;
  SmallClouds clouds;

  template <LinearProblem P, Iterative Settings>
  void solve(const P& problem, const Settings& settings, const WarmStart* warm) {
    Driver driver{"NetworkSimplex", settings, 1e-9};
    const Totals totals{problem.mu, problem.nu, problem.marginals};
    if constexpr (Metric<typename P::Cost> && !GridMeasure<typename P::Source> && !GridMeasure<typename P::Target>) {
      if (DenseStage::suits(problem.mu.size(), problem.nu.size())) {
        return transport.solve(clouds.bind(problem.cost, problem.mu, problem.nu), totals, problem.marginals, warm,
                               driver);
      }
    }
    transport.solve(problem.bound_cost(), totals, problem.marginals, warm, driver);
  }
};

/// `previous` must outlive the warm start.
template <DiscreteProblem P, class Previous>
WarmStart warm_start_from(const P& problem, const Previous& previous) {
  require(previous.f.size() == problem.mu.size() && previous.g.size() == problem.nu.size() &&
              previous.plan.rows() == problem.mu.size() && previous.plan.cols() == problem.nu.size(),
          "the previous result has sizes ", previous.f.size(), " and ", previous.g.size(),
          " but the measures have sizes ", problem.mu.size(), " and ", problem.nu.size(),
          ": a warm start needs the same sizes");
  require_finite("previous.f", previous.f);
  require_finite("previous.g", previous.g);
  WarmStart warm{{},
                 {std::span(previous.f.data(), previous.f.data() + previous.f.size()),
                  std::span(previous.g.data(), previous.g.data() + previous.g.size())}};
  if constexpr (requires { previous.plan.entries(); }) warm.flows = previous.plan.entries();
  return warm;
}

}  // namespace detail

/// One iteration is a round of pivots.
struct NetworkSimplex {
  /// The solver always runs to the optimum; it throws NotConverged if the relative gap there exceeds this (1e-9).
  Number tolerance{};
  /// Unlimited by default.
  Count max_iterations{};
  /// A run that is cut short returns feasible potentials and the best plan so far, with their gap.
  Budget budget{};
  Progress progress{};

  template <class P>
  [[nodiscard]] auto solve(const P& problem) const {
    return run(problem, nullptr);
  }

  /// Pays when the costs or the points have moved a little; otherwise it costs about as much as a cold start.
  template <DiscreteProblem P, Plan Earlier>
  [[nodiscard]] auto solve(const P& problem, const Result<Earlier>& previous) const {
    const detail::WarmStart warm = detail::warm_start_from(problem, previous);
    return run(problem, &warm);
  }

 private:
  template <class P>
  [[nodiscard]] auto run([[maybe_unused]] const P& problem, [[maybe_unused]] const detail::WarmStart* warm) const {
    static_assert(DiscreteProblem<P>,
                  "ot::NetworkSimplex needs discrete measures and a cost between their atoms: for Histogram measures "
                  "use DenseCost or SparseCost; for SqEuclidean and other costs between points use PointCloud or Grid");
    static_assert(
        !DiscreteProblem<P> || LinearProblem<P>,
        "ot::NetworkSimplex cannot solve KL marginals, on any cost: use ot::UnbalancedSimplex or ot::Sinkhorn");
    static_assert(
        !requires { requires ApproximatesKernel<typename P::Cost>; },
        "ot::NetworkSimplex has no kernel for Nystrom, Lcn or PositiveFeatures to approximate: use ot::Sinkhorn, or "
        "the cost without the adaptor");
    if constexpr (LinearProblem<P>) {
      detail::ExactBuffers buffers;
      buffers.solve(problem, *this, warm);
      detail::ExactSolution& solution = buffers.transport.solution;
      const auto& [f, g] = solution.potentials;
      return Result<SparsePlan<typename P::Scalar>>{.cost = solution.cost,
                                                    .objective = buffers.transport.objective,
                                                    .plan = {f.size(), g.size(), std::move(solution.flows)},
                                                    .f = Eigen::VectorXd::Map(f.data(), f.size()),
                                                    .g = Eigen::VectorXd::Map(g.data(), g.size()),
                                                    .report = buffers.transport.report};
    }
  }
};

}  // namespace ot
