// ot::solve(problem): picks the default solver for the kind of problem.
#pragma once

#include <ot/problem/problem.hpp>
#include <ot/problem/solver.hpp>

namespace ot {

/// Names, as `Type`, the solver that ot::solve(problem) uses.
template <class P>
struct DefaultSolver;

template <class P>
[[nodiscard]] auto solve(const P& problem) {
  return typename DefaultSolver<P>::Type{}.solve(problem);
}

}  // namespace ot
