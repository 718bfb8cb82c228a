#include <ot/cost/low_rank_cost.hpp>
#include <ot/solver/exact/network_simplex.hpp>
#include <ot/tools/transport_cost.hpp>

#include "support/entropic_checks.hpp"

namespace {

using ot::test::long_double_sinkhorn;

struct Features {
  ot::test::Generator random{3};
  Eigen::MatrixXd Phi = random.uniform(530, 13).array().pow(8);
  Eigen::MatrixXd Psi = random.uniform(41, 13).array().pow(8);
  Eigen::VectorXd a = random.weights(530);
  Eigen::VectorXd b = random.weights(41);

  [[nodiscard]] Eigen::MatrixXd cost() const { return -(Phi * Psi.transpose()).array().log(); }

  template <class Rule = ot::Balanced>
  [[nodiscard]] auto problem(Rule rule = {}) const {
    return ot::Problem{ot::Histogram{a}, ot::Histogram{b}, ot::LogInnerCost{Phi, Psi}, rule};
  }
};

template <class Result>
concept ReportsCost = requires(Result result) { result.cost; };

}  // namespace

TEST_CASE("LogInnerCost agrees with its dense matrix") {
  const Features data;
  const ot::Sinkhorn solver{.tolerance = 1e-10};
  const auto expected = long_double_sinkhorn(data.cost(), data.a, data.b, 1);
  const auto result = ot::solve(data.problem(), solver);
  static_assert(!ReportsCost<decltype(result)>);
  CHECK(result.epsilon == 1);
  CHECK(result.report.kernel_error == 0);
  CHECK(result.plan.dense().isApprox(expected.plan, 1e-8));
  CHECK_THAT(result.objective, WithinRel(expected.objective, 1e-9));
  CHECK_THAT(ot::transport_cost(data.problem(), result.plan), WithinRel(expected.cost, 1e-8));

  const ot::RowMatrix<double> by_row = data.Phi;
  const ot::LogInnerCost borrowed{ot::view(by_row), ot::view(data.Psi)};
  const ot::Histogram mu{data.a};
  const ot::Histogram nu{data.b};
  CHECK(ot::solve(ot::Problem{mu, nu, borrowed}, solver).plan.dense().isApprox(expected.plan, 1e-8));
  const ot::LogInnerCost single{data.Phi.cast<float>(), data.Psi.cast<float>()};
  CHECK(ot::solve(ot::Problem{mu, nu, single}, solver).plan.dense().isApprox(expected.plan, 1e-6));

  const auto sharper = ot::solve(data.problem(), ot::Sinkhorn{.epsilon = 0.5, .tolerance = 1e-10});
  CHECK(sharper.plan.dense().isApprox(long_double_sinkhorn(data.cost(), data.a, data.b, 0.5).plan, 1e-8));
}

TEST_CASE("LogInnerCost takes every marginal rule") {
  const Features data;
  const auto check = [&](auto rule) {
    const ot::Sinkhorn solver{.epsilon = 1, .tolerance = 1e-9};
    const auto dense = ot::solve(ot::test::matrix_problem(data.cost(), data.a, data.b, rule), solver);
    CHECK(ot::solve(data.problem(rule), solver).plan.dense().isApprox(dense.plan.dense(), 1e-6));
  };
  check(ot::KL{2, 5});
  check(ot::TV{1.2});
  check(ot::Partial{0.6});
}

TEST_CASE("LogInnerCost rejects bad factors and finds infeasible ones") {
  Features data;
  data.Phi.rightCols(6).setZero();
  data.Psi.topLeftCorner(5, 7).setZero();
  CHECK_THROWS_AS(ot::solve(data.problem(), ot::Sinkhorn{}), ot::Infeasible);
  data.Psi(7, 2) = -1e-3;
  CHECK_ERROR(ot::InvalidInput, "Psi(7, 2)", ot::solve(data.problem(), ot::Sinkhorn{}));
  data.Phi(529, 12) = std::nan("");
  CHECK_ERROR(ot::InvalidInput, "Phi(529, 12)", ot::solve(data.problem(), ot::Sinkhorn{}));
}

TEST_CASE("LowRankCost is solved in the caller's units") {
  const Features data;
  const Eigen::MatrixXd A = 1e3 * (data.Phi.array() - 0.2);
  const Eigen::MatrixXd C = A * data.Psi.transpose();
  const ot::Problem problem{ot::Histogram{data.a}, ot::Histogram{data.b}, ot::LowRankCost{A, data.Psi}};
  const auto smooth = ot::solve(problem, ot::Sinkhorn{});
  ot::test::check_balanced(smooth, C, data.a, data.b);
  const auto exact = ot::solve(problem, ot::NetworkSimplex{});
  CHECK(((C.colwise() - exact.f).rowwise() - exact.g.transpose()).minCoeff() > -1e-9);
  CHECK_THAT(ot::test::plan_cost(C, exact.plan.dense()), WithinRel(data.a.dot(exact.f) + data.b.dot(exact.g), 1e-10));
}
