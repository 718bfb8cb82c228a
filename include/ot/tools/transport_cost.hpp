// ⟨C, P⟩ for any plan, without forming either matrix.
#pragma once

#include <ot/core/parallel.hpp>
#include <ot/plan/plan.hpp>
#include <ot/problem/problem.hpp>

namespace ot {
namespace detail {

/// Calls visit(i, j, mass) for each entry of a plan that is not zero.
template <Plan P, std::invocable<Index, Index, double> Visit>
void for_each_entry(const P& plan, const Visit& visit) {
  if constexpr (requires { plan.for_each(visit); }) {
    plan.for_each(visit);
  } else {
    constexpr Index strip = 32;
    for (Index task = 0; task < divide_up(plan.rows(), strip); ++task) {
      const Range rows = task_range(task, strip, plan.rows());
      Eigen::MatrixXd picker = Eigen::MatrixXd::Zero(plan.rows(), rows.size());
      picker.middleRows(rows.begin, rows.size()).setIdentity();
      const Eigen::MatrixXd lines = plan.apply_transpose(picker);
      for (Index r = 0; r < rows.size(); ++r) {
        for (Index j = 0; j < plan.cols(); ++j) {
          if (lines(j, r) != 0) visit(rows.begin + r, j, lines(j, r));
        }
      }
    }
  }
}

template <BoundCost C, Plan P>
double cost_of_plan(const C& cost, const P& plan) {
  require(plan.rows() == cost.rows() && plan.cols() == cost.cols(), "the plan has shape ", plan.rows(), " x ",
          plan.cols(), " but the measures have sizes ", cost.rows(), " and ", cost.cols(), ": they must agree");
  AccurateSum sum;
  bool forbidden = false;
  for_each_entry(plan, [&](Index i, Index j, double mass) {
    const double entry = cost(i, j);
    forbidden = forbidden || (entry == infinity && mass != 0);
    if (entry < infinity) sum += mass * entry;
  });
  return forbidden ? infinity : sum.value();
}

}  // namespace detail

/// +∞ if the plan uses a forbidden pair.
template <DiscreteProblem P, Plan Coupling>
[[nodiscard]] double transport_cost(const P& problem, const Coupling& plan) {
  return detail::cost_of_plan(problem.bound_cost(), plan);
}

}  // namespace ot
