#include <ot/solver/entropic/greenkhorn.hpp>
#include <ot/solver/entropic/proximal_point.hpp>
#include <ot/tools/round_to_coupling.hpp>
#include <ot/tools/soft_sort.hpp>

#include "support/entropic_checks.hpp"

using ot::test::cloud_problem;
using ot::test::marginal_error;
using ot::test::matrix_problem;

TEST_CASE("Greenkhorn finds the entropic plan") {
  auto clouds = ot::test::mixtures(45, 62, 2, 1);
  clouds.a[1] += std::exchange(clouds.a[0], 0);
  clouds.b[1] += std::exchange(clouds.b[7], 0);
  const double epsilon = GENERATE(10.0, 0.02, 3e-4);
  const auto result = ot::solve(cloud_problem(clouds), ot::Greenkhorn{.epsilon = epsilon});
  ot::test::check_balanced(result, clouds);
  CHECK(ot::solve(cloud_problem(clouds), ot::Greenkhorn{.epsilon = epsilon}, result).report.iterations == 1);

  Eigen::MatrixXd C = ot::test::squared_distances(clouds.x, clouds.y);
  C.topLeftCorner(10, 20).setConstant(ot::infinity);
  const ot::Greenkhorn precise{.epsilon = 0.05, .tolerance = 1e-10};
  ot::test::check_balanced(ot::solve(matrix_problem(C, clouds.a, clouds.b), precise), C, clouds.a, clouds.b, 1e-10);
}

TEST_CASE("Greenkhorn and ProximalPoint never return a miss unasked") {
  const auto clouds = ot::test::mixtures(30, 30, 2, 2);
  const auto problem = cloud_problem(clouds);
  CHECK_THROWS_AS(ot::solve(problem, ot::Greenkhorn{.max_iterations = 2}), ot::NotConverged);
  CHECK_THROWS_AS(ot::solve(problem, ot::ProximalPoint{.max_iterations = 2}), ot::NotConverged);
  CHECK(ot::solve(problem, ot::Greenkhorn{.budget = {.iterations = 2}}).report.status == ot::Status::budget_spent);
  CHECK(ot::solve(problem, ot::ProximalPoint{.budget = {.iterations = 2}}).report.status == ot::Status::budget_spent);
  CHECK_ERROR(ot::InvalidInput, "ratio", ot::solve(problem, ot::ProximalPoint{.ratio = 2}));
  Eigen::MatrixXd C = ot::test::squared_distances(clouds.x, clouds.y);
  C.topLeftCorner(22, 22).setConstant(ot::infinity);
  CHECK_THROWS_AS(ot::solve(matrix_problem(C, clouds.a, clouds.b), ot::Greenkhorn{}), ot::Infeasible);
  CHECK_THROWS_AS(ot::solve(matrix_problem(C, clouds.a, clouds.b), ot::ProximalPoint{}), ot::Infeasible);
}

TEST_CASE("ProximalPoint reaches the exact optimum") {
  ot::test::Generator random(3);
  for (int trial = 0; trial < 24; ++trial) {
    auto clouds = ot::test::mixtures(random.integer(2, 120), random.integer(2, 120), 2,
                                     static_cast<std::uint64_t>(3 + random.integer(0, 99)));
    clouds.a[1] += std::exchange(clouds.a[0], 0);
    if (trial % 6 == 3) clouds = {clouds.x, clouds.x, clouds.a, clouds.a};
    Eigen::MatrixXd C = ot::test::squared_distances(clouds.x, clouds.y);
    if (trial % 6 == 1) C = random.lattice(C.rows(), C.cols(), 9);
    if (trial % 6 == 2) C = 1e6 * random.normal(C.rows(), C.cols());
    if (trial % 6 == 4) C.topLeftCorner(C.rows() / 4, C.cols() / 4).setConstant(ot::infinity);
    CAPTURE(trial);
    const auto problem = matrix_problem(C, clouds.a, clouds.b);
    const auto result = ot::solve(problem, ot::ProximalPoint{});
    const double optimum = ot::solve(problem, ot::NetworkSimplex{}).cost;
    CHECK_THAT(ot::test::plan_cost(C, result.plan.dense()), WithinAbs(optimum, 1.1e-6 * std::abs(optimum) + 1e-8));
    CHECK(marginal_error(result.plan.dense(), clouds.a, clouds.b) < 1.1e-6);
    CHECK(((C.colwise() - result.f).rowwise() - result.g.transpose()).minCoeff() > -1e-12 * result.f.norm());
    CHECK(result.epsilon == 0);
  }
}

TEST_CASE("ProximalPoint with constant steps follows the proximal recursion") {
  const auto clouds = ot::test::mixtures(12, 9, 2, 4);
  const Eigen::MatrixXd C = ot::test::squared_distances(clouds.x, clouds.y);
  Eigen::MatrixXd plan = clouds.a * clouds.b.transpose();
  for (int step = 0; step < 5; ++step) {
    plan = ot::test::long_double_sinkhorn(C - 0.3 * plan.array().log().matrix(), clouds.a, clouds.b, 0.3).plan;
  }
  const ot::ProximalPoint solver{.step = 0.3, .ratio = 1, .budget = {.iterations = 5}};
  CHECK((ot::solve(cloud_problem(clouds), solver).plan.dense() - plan).lpNorm<1>() < 3e-3);
}

TEST_CASE("Rounding gives a nearby exact coupling") {
  const auto clouds = ot::test::mixtures(40, 50, 2, 5);
  Eigen::MatrixXd C = ot::test::squared_distances(clouds.x, clouds.y);
  const bool banded = GENERATE(false, true);
  for (Eigen::Index k = 0; k < C.size() && banded; ++k) {
    if (std::abs(k % 40 * 5 - k / 40 * 4) > 45) C.data()[k] = ot::infinity;
  }
  const auto problem = matrix_problem(C, clouds.a, clouds.b);
  const auto rough = ot::solve(problem, ot::Sinkhorn{.epsilon = 0.05, .tolerance = 1e-3});
  const auto rounded = ot::round_to_coupling(problem, rough.plan);
  const Eigen::MatrixXd plan = rounded.dense();
  CHECK(plan.minCoeff() >= 0);
  CHECK(marginal_error(plan, clouds.a, clouds.b) < 1e-13);
  CHECK((plan - rough.plan.dense()).lpNorm<1>() <= (banded ? 100 : 2) * rough.report.marginal_error);
  CHECK(rounded.apply(clouds.y).isApprox(plan * clouds.y, 1e-12));
  CHECK(rounded.apply_transpose(clouds.x).isApprox(plan.transpose() * clouds.x, 1e-12));
  CHECK(ot::transport_cost(problem, rounded) == Approx(rough.cost).epsilon(0.05));
}

TEST_CASE("Soft sorting runs from the mean to the sorted list") {
  const Eigen::VectorXd values = (Eigen::VectorXd(6) << 3, -1, 7, 3, 0.5, 10).finished();
  const Eigen::VectorXd sorted = (Eigen::VectorXd(6) << -1, 0.5, 3, 3, 7, 10).finished();
  const Eigen::VectorXd ranks = (Eigen::VectorXd(6) << 2.5, 0, 4, 2.5, 1, 5).finished();
  const ot::Sinkhorn sharp{.epsilon = 1e-4};
  CHECK(ot::soft_sort(values, sharp).isApprox(sorted, 1e-5));
  CHECK(ot::soft_rank(values, sharp).isApprox(ranks, 1e-5));
  CHECK(ot::soft_sort(values, ot::Sinkhorn{.epsilon = 1e6}).isConstant(3.75, 1e-5));
  const Eigen::VectorXd soft = ot::soft_sort(values);
  CHECK(std::ranges::is_sorted(soft));
  CHECK(soft.sum() == Approx(values.sum()));
  CHECK(ot::soft_rank((1e200 * values.transpose().array() + 1e201).eval()).isApprox(ot::soft_rank(values), 1e-5));
  CHECK(ot::soft_rank(Eigen::Vector3f::Ones()).isConstant(1, 1e-5F));
  CHECK(ot::soft_sort(Eigen::VectorXi::Constant(1, 4))[0] == Approx(4));
  CHECK_ERROR(ot::InvalidInput, "vector", ot::soft_sort(Eigen::MatrixXd::Ones(2, 2)));
}
