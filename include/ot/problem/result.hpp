// What a solver with a plan and dual potentials returns.
#pragma once

#include <ot/core/report.hpp>
#include <ot/plan/plan.hpp>

namespace ot {

template <Plan P>
struct Result {
  double cost = 0;       ///< ⟨C, P⟩ in the caller's units.
  double objective = 0;  ///< What the solver minimised.
  P plan;
  Eigen::VectorXd f;   ///< The potential of each source, in cost units.
  Eigen::VectorXd g;   ///< The potential of each target.
  double epsilon = 0;  ///< The entropic regularisation that was used; 0 for exact transport.
  Report report;
};

}  // namespace ot
