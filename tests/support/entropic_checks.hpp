// The checks that every result of Sinkhorn must pass, whatever its kernel.
#pragma once

#include <ot/cost/dense_cost.hpp>
#include <ot/measure/histogram.hpp>
#include <ot/measure/point_cloud.hpp>
#include <ot/solver/entropic/sinkhorn.hpp>

#include "support/catch.hpp"
#include "support/generators.hpp"
#include "support/sinkhorn_oracle.hpp"

namespace ot::test {

using EntropicResult = Result<ScaledPlan<double>>;

template <class Rule = Balanced>
auto cloud_problem(const CloudPair& clouds, Rule rule = {}) {
  return Problem{PointCloud{clouds.x, clouds.a}, PointCloud{clouds.y, clouds.b}, SqEuclidean{}, rule};
}

template <class Rule = Balanced>
auto matrix_problem(const Eigen::MatrixXd& cost, const Eigen::VectorXd& a, const Eigen::VectorXd& b, Rule rule = {}) {
  return Problem{Histogram{a}, Histogram{b}, DenseCost{cost}, rule};
}

/// Checks that plan, potentials and cost tell one story, and returns the plan that the potentials define.
inline Eigen::MatrixXd checked_plan(const EntropicResult& result, const Eigen::MatrixXd& cost, const Eigen::VectorXd& a,
                                    const Eigen::VectorXd& b) {
  REQUIRE((result.f.allFinite() && result.g.allFinite()));
  const Eigen::MatrixXd plan = gibbs_plan(cost, a, b, result.f, result.g, result.epsilon);
  const double slack = 1e-8 * plan.sum();
  CHECK((result.plan.dense() - plan).lpNorm<1>() <= slack);
  CHECK((result.plan.row_sums() - plan.rowwise().sum()).lpNorm<1>() <= slack);
  CHECK((result.plan.col_sums() - plan.colwise().sum().transpose()).lpNorm<1>() <= slack);
  CHECK_THAT(result.cost, WithinAbs(plan_cost(cost, plan), 1e-7 * plan_cost(cost.cwiseAbs(), plan)));
  return plan;
}

/// A Gibbs plan with the right marginals is the optimum, so this needs no second solver.
inline void check_balanced(const EntropicResult& result, const Eigen::MatrixXd& cost, const Eigen::VectorXd& a,
                           const Eigen::VectorXd& b, double tolerance = 1e-6) {
  const double error = marginal_error(checked_plan(result, cost, a, b), a, b);
  CHECK(result.report.converged());
  CHECK(error <= 1.01 * tolerance);
  CHECK_THAT(result.report.marginal_error, WithinAbs(error, 0.02 * tolerance));
}

inline void check_balanced(const EntropicResult& result, const CloudPair& clouds, double tolerance = 1e-6) {
  check_balanced(result, squared_distances(clouds.x, clouds.y), clouds.a, clouds.b, tolerance);
}

}  // namespace ot::test
