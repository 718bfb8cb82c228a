// Sends each source point to the mean of its targets under a plan: T(xᵢ) = Σⱼ Pᵢⱼ yⱼ / Σⱼ Pᵢⱼ.
#pragma once

#include <ot/plan/plan.hpp>
#include <ot/problem/problem.hpp>

namespace ot {
namespace detail {

/// Calls on_empty(i, means) for each row that sends no mass.
template <Plan P, DenseExpression Y, std::invocable<Index, Eigen::MatrixXd&> OnEmpty>
Eigen::MatrixXd conditional_means(const P& plan, const Y& targets, const OnEmpty& on_empty) {
  require(targets.rows() == plan.cols(), "barycentric_map: targets has ", targets.rows(), " rows but the plan has ",
          plan.cols(), " columns: each column needs one point");
  require_finite("barycentric_map: targets", targets);
  // A column of ones gives the row sums in the same pass.
  Eigen::MatrixXd values = Eigen::MatrixXd::Ones(targets.rows(), targets.cols() + 1);
  values.leftCols(targets.cols()) = targets.derived().matrix().template cast<double>();
  const Eigen::MatrixXd sums = plan.apply(values);
  Eigen::MatrixXd means = sums.leftCols(targets.cols()).array().colwise() / sums.col(targets.cols()).array();
  for (Index i = 0; i < sums.rows(); ++i) {
    if (!(sums(i, targets.cols()) > 0)) on_empty(i, means);
  }
  return means;
}

}  // namespace detail

/// `targets` has one row per column of the plan. Throws InvalidInput if a row of the plan is empty.
template <Plan P, DenseExpression Y>
[[nodiscard]] Matrix<RealOf<Y>> barycentric_map(const P& plan, const Y& targets) {
  const auto refuse = [](Index i, Eigen::MatrixXd&) {
    detail::reject("barycentric_map: row ", i, " of the plan has no mass, so its point has no image; ",
                   "barycentric_map(problem, plan) leaves such points where they are");
  };
  return detail::conditional_means(plan, targets, refuse).template cast<RealOf<Y>>();
}

/// The images of the problem's source points. A point that sends no mass stays where it is.
template <TransportProblem P, Plan Coupling>
  requires PointMeasure<typename P::Source> && PointMeasure<typename P::Target>
[[nodiscard]] Matrix<typename P::Scalar> barycentric_map(const P& problem, const Coupling& plan) {
  detail::require_same_dimension(problem.mu.dimension(), problem.nu.dimension());
  detail::require(plan.rows() == problem.mu.size(), "barycentric_map: the plan has ", plan.rows(),
                  " rows but mu has size ", problem.mu.size(), ": they must agree");
  const auto sources = problem.mu.points();
  const auto stay = [&](Index i, Eigen::MatrixXd& means) { means.row(i) = sources.row(i).template cast<double>(); };
  return detail::conditional_means(plan, problem.nu.points(), stay).template cast<typename P::Scalar>();
}

}  // namespace ot
