#include <ot/solver/regularised/sparse_columns.hpp>
#include <ot/solver/regularised/squared_l2.hpp>

#include "support/entropic_checks.hpp"

namespace {

struct QuadraticCase {
  Eigen::MatrixXd C;
  Eigen::VectorXd a;
  Eigen::VectorXd b;

  QuadraticCase(ot::test::Generator& random, int trial, Eigen::Index most) {
    const Eigen::Index n = random.integer(2, most);
    const Eigen::Index m = trial % 5 == 0 ? n : random.integer(1, most);
    C = trial % 3 == 0   ? random.lattice(n, m, 3)
        : trial % 3 == 1 ? random.normal(n, m)
                         : ot::test::squared_distances(random.normal(n, 2), random.normal(m, 2));
    a = random.weights(n).array().pow(trial % 5);
    b = random.weights(m).array().pow(trial % 5);
    if (trial % 5 == 2) a[0] = 0;
    if (trial % 5 == 1) C.topLeftCorner(n / 4, m / 4).setConstant(ot::infinity);
    a /= a.sum();
    b /= b.sum();
  }

  [[nodiscard]] auto problem() const { return ot::test::matrix_problem(C, a, b); }

  [[nodiscard]] Eigen::MatrixXd slacks(const ot::Result<ot::SparsePlan<double>>& result) const {
    return (((-C).colwise() + result.f).rowwise() + result.g.transpose()).cwiseMax(0);
  }
};

}  // namespace

TEST_CASE("SquaredL2 satisfies its optimality conditions at any weight") {
  ot::test::Generator random(1);
  for (int trial = 0; trial < 150; ++trial) {
    const QuadraticCase data(random, trial, 90);
    const double gamma = std::pow(10.0, static_cast<double>(random.integer(-9, 7)));
    CAPTURE(trial, gamma);
    const auto result = ot::solve(data.problem(), ot::SquaredL2{.weight = gamma, .tolerance = 1e-9});
    const Eigen::MatrixXd plan = result.plan.dense();
    CHECK(ot::test::marginal_error(plan, data.a, data.b) < 1.1e-9);
    CHECK((data.slacks(result) - gamma * plan).cwiseAbs().maxCoeff() < 1e-13 * (10 + gamma));
    CHECK_THAT(result.cost, WithinAbs(ot::test::plan_cost(data.C, plan), 1e-12));
    CHECK_THAT(result.objective, WithinAbs(result.cost + gamma / 2 * plan.squaredNorm(), 1e-8 * (10 + gamma)));
  }
}

TEST_CASE("SparseColumns keeps its limit and solves its relaxation") {
  ot::test::Generator random(2);
  for (int trial = 0; trial < 45; ++trial) {
    const QuadraticCase data(random, trial, 50);
    const double gamma = std::pow(10.0, static_cast<double>(random.integer(-1, 3)));
    const Eigen::Index k = trial % 9 == 8 ? 1000 : random.integer(1, 4);
    CAPTURE(trial, gamma, k);
    const auto result = ot::solve(data.problem(), ot::SparseColumns{.non_zeros = k, .weight = gamma});
    const Eigen::MatrixXd plan = result.plan.dense();
    CHECK((plan.array() > 0).colwise().count().maxCoeff() <= k);
    CHECK(plan.minCoeff() >= 0);
    CHECK(result.plan.col_sums().isApprox(data.b, 1e-12));
    CHECK_THAT(result.report.marginal_error, WithinAbs(ot::test::marginal_error(plan, data.a, data.b), 1e-12));

    double dual = data.a.dot(result.f) + data.b.dot(result.g);
    Eigen::MatrixXd slacks = data.slacks(result);
    for (auto column : slacks.colwise()) {
      std::sort(column.begin(), column.end(), std::greater{});
      dual -= column.head(std::min(k, column.size())).squaredNorm() / (2 * gamma);
    }
    const double margin = 2e-4 * (std::abs(dual) + gamma * data.b.squaredNorm());
    CHECK_THAT(result.objective, WithinAbs(dual, margin));
    const double unlimited = ot::solve(data.problem(), ot::SquaredL2{.weight = gamma}).objective;
    CHECK(dual > unlimited - margin);
    if (k == 1000) CHECK(dual < unlimited + margin);
    // With one entry a column, the relaxed penalty is the same for all couplings.
    const double exact = ot::solve(data.problem(), ot::NetworkSimplex{}).cost;
    if (k == 1) CHECK_THAT(dual, WithinAbs(exact + gamma / 2 * data.b.squaredNorm(), margin));
  }
}

TEST_CASE("SparseColumns balances the rows where the limit allows it") {
  const auto clouds = ot::test::mixtures(12, 300, 2, 3);
  const auto result = ot::solve(ot::test::cloud_problem(clouds), ot::SparseColumns{.non_zeros = 2, .weight = 300});
  CHECK(result.plan.entries().size() > 550);
  CHECK(result.report.marginal_error < 1e-3);
}

TEST_CASE("The quadratic solvers check their settings") {
  const auto problem = ot::test::cloud_problem(ot::test::mixtures(200, 200, 2, 4));
  CHECK_ERROR(ot::InvalidInput, "weight", ot::solve(problem, ot::SquaredL2{}));
  CHECK_ERROR(ot::InvalidInput, "non_zeros", ot::solve(problem, ot::SparseColumns{.weight = 1}));
  CHECK_THROWS_AS(ot::solve(problem, ot::SquaredL2{.weight = 1, .max_iterations = 1}), ot::NotConverged);
  CHECK_FALSE(ot::solve(problem, ot::SquaredL2{.weight = 1e3, .budget = {.iterations = 1}}).report.converged());
}
