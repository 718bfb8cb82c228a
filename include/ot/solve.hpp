// ot::solve(problem): picks the default solver for the kind of problem.
#pragma once

#include <ot/problem/problem.hpp>
#include <ot/problem/solver.hpp>
#include <ot/solver/closed_form/closed_form.hpp>
#include <ot/solver/closed_form/quantile.hpp>
#include <ot/solver/closed_form/tree_flow.hpp>
#include <ot/solver/exact/network_simplex.hpp>
#include <ot/solver/gromov/frank_wolfe.hpp>
#include <ot/solver/sliced/sketch.hpp>
#include <ot/solver/unbalanced/unbalanced_simplex.hpp>

namespace ot {
namespace detail {

/// Quantile where the points turn out to be one-dimensional and the cost convex; otherwise NetworkSimplex.
struct QuantileOrSimplex {
  template <QuantileProblem P>
  [[nodiscard]] auto solve(const P& problem) const {
    return suits_quantile(problem) ? Quantile{}.solve(problem) : NetworkSimplex{}.solve(problem);
  }
};

}  // namespace detail

/// Names, as `Type`, the solver that ot::solve(problem) uses.
template <class P>
struct DefaultSolver {
  using Type = NetworkSimplex;
};

template <detail::QuantileProblem P>
struct DefaultSolver<P> {
  using Type = detail::QuantileOrSimplex;
};

template <DiscreteMeasure Mu, DiscreteMeasure Nu, class C>
struct DefaultSolver<Problem<Mu, Nu, C, KL>> {
  using Type = UnbalancedSimplex;
};

template <detail::GaussianProblem P>
struct DefaultSolver<P> {
  using Type = ClosedForm;
};

template <detail::TreeProblem P>
struct DefaultSolver<P> {
  using Type = TreeFlow;
};

template <detail::SketchProblem P>
struct DefaultSolver<P> {
  using Type = SketchComparison;
};

template <QuadraticProblem P>
struct DefaultSolver<P> {
  using Type = FrankWolfe;
};

template <class P>
[[nodiscard]] auto solve(const P& problem) {
  return typename DefaultSolver<P>::Type{}.solve(problem);
}

}  // namespace ot
