// ot::solve(problem): picks the default solver for the kind of problem.
#pragma once

#include <ot/problem/problem.hpp>
#include <ot/problem/solver.hpp>
#include <ot/solver/exact/network_simplex.hpp>

namespace ot {

/// Names, as `Type`, the solver that ot::solve(problem) uses.
template <class P>
struct DefaultSolver {
  using Type = NetworkSimplex;
};

template <class P>
[[nodiscard]] auto solve(const P& problem) {
  return typename DefaultSolver<P>::Type{}.solve(problem);
}

}  // namespace ot
