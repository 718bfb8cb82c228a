// What a solver says about its own run: while it works, and once it has finished.
#pragma once

#include <cstdint>
#include <ot/core/scalar.hpp>

namespace ot {

enum class Status : std::uint8_t {
  converged,        ///< The tolerance was met.
  budget_spent,     ///< The caller's `.budget` ran out.
  stopped,          ///< The caller's `.progress` callback asked to stop.
  iteration_limit,  ///< `.max_iterations` was reached; seen only inside NotConverged.
  stalled           ///< Rounding errors prevent further progress; seen only inside NotConverged.
};

constexpr const char* to_string(Status status) {
  switch (status) {
    case Status::converged:
      return "converged";
    case Status::budget_spent:
      return "budget spent";
    case Status::stopped:
      return "stopped by the callback";
    case Status::iteration_limit:
      return "iteration limit reached";
    case Status::stalled:
      break;
  }
  return "stalled";
}

struct Report {
  Status status = Status::converged;
  Index iterations = 0;
  double marginal_error = 0;  ///< L1 error of rows plus columns, over the plan's mass.
  double gap = 0;             ///< Relative distance between the primal and dual objectives.
  double seconds = 0;
  double kernel_error = 0;  ///< Under a cost adaptor, a sampled estimate of the kernel's relative error, from 0 to 2.

  [[nodiscard]] bool converged() const { return status == Status::converged; }
};

/// The record that a `.progress` callback gets. What is not known yet is infinite.
struct Iteration {
  double error = infinity;  ///< The quantity that `.tolerance` bounds.
  double marginal_error = infinity;
  double gap = infinity;
  double objective = infinity;
  double epsilon = 0;   ///< The regularisation of the current stage.
  Index iteration = 0;  ///< Counts from 1.
  double seconds = 0;
};

}  // namespace ot
