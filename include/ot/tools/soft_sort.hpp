// Smooth sorting and ranking (Cuturi, Teboul and Vert). The values, standardised and squashed into (0, 1), are moved by
// entropic transport onto an even grid. Both tend to their exact counterparts as ε falls, and ignore shifts and scales.
#pragma once

#include <ot/solver/entropic/sinkhorn.hpp>

namespace ot {
namespace detail {

template <Acceleration A, class Start>
ScaledPlan<double> sorting_plan(const Eigen::MatrixXd& values, const Sinkhorn<A, Start>& solver) {
  require(values.size() > 0 && (values.rows() == 1 || values.cols() == 1), "soft sorting: values is a ", values.rows(),
          " x ", values.cols(), " matrix, but it must be a vector that is not empty");
  require_finite("soft sorting: values", values);
  Eigen::ArrayXd scores = values.reshaped();
  if (const double largest = scores.abs().maxCoeff(); largest > 0) scores /= largest;
  scores -= scores.mean();
  if (const double deviation = std::sqrt(scores.square().mean()); deviation > 0) scores /= deviation;
  const Eigen::VectorXd squashed = (1 + exp_of(-scores).array()).inverse();
  const Eigen::VectorXd grid = Eigen::VectorXd::LinSpaced(values.size(), 0, 1);
  return solver.solve(Problem{PointCloud{squashed}, PointCloud{grid}}).plan;
}

}  // namespace detail

/// Weighted means of the values, in ascending order. The solver's ε refers to squared distances within (0, 1).
template <DenseExpression X, Acceleration A = AutoAcceleration, class Start = AutoStart>
[[nodiscard]] Vector<RealOf<X>> soft_sort(const X& values, const Sinkhorn<A, Start>& solver = {}) {
  const Eigen::MatrixXd given = values.derived().matrix().template cast<double>();
  const ScaledPlan<double> plan = detail::sorting_plan(given, solver);
  const Eigen::VectorXd sums = plan.apply_transpose(Eigen::VectorXd(given.reshaped()));
  return sums.cwiseQuotient(plan.col_sums()).cast<RealOf<X>>();
}

/// The expected place of each value in the sorted list, from 0 to n − 1. Equal values get equal ranks.
template <DenseExpression X, Acceleration A = AutoAcceleration, class Start = AutoStart>
[[nodiscard]] Vector<RealOf<X>> soft_rank(const X& values, const Sinkhorn<A, Start>& solver = {}) {
  const ScaledPlan<double> plan = detail::sorting_plan(values.derived().matrix().template cast<double>(), solver);
  const Eigen::VectorXd places = Eigen::VectorXd::LinSpaced(plan.cols(), 0, static_cast<double>(plan.cols() - 1));
  return plan.apply(places).cwiseQuotient(plan.row_sums()).cast<RealOf<X>>();
}

}  // namespace ot
