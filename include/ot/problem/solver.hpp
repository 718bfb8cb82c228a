// The front door for a solver that the caller names. A solver is an aggregate of settings with a const member
// solve(problem), and solve(problem, previous) if it can start warm.
#pragma once

namespace ot {

template <class S, class P>
concept SolverFor = requires(const S& solver, const P& problem) { solver.solve(problem); };

template <class S, class P, class Previous>
concept WarmSolverFor =
    requires(const S& solver, const P& problem, const Previous& previous) { solver.solve(problem, previous); };

template <class P, SolverFor<P> S>
[[nodiscard]] auto solve(const P& problem, const S& solver) {
  return solver.solve(problem);
}

/// Starts from the result of a similar problem with the same sizes.
template <class P, class Previous, WarmSolverFor<P, Previous> S>
[[nodiscard]] auto solve(const P& problem, const S& solver, const Previous& previous) {
  return solver.solve(problem, previous);
}

}  // namespace ot
