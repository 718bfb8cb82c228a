#include <ot/measure/point_cloud.hpp>
#include <ot/solver/closed_form/line_distance.hpp>

#include "support/catch.hpp"
#include "support/generators.hpp"
#include "support/hard_cases.hpp"
#include "support/optimality.hpp"

namespace {

using Eigen::VectorXd;
using ot::Index;

/// Small measures with ties, zero weights and coinciding running totals.
ot::PointCloud<double> awkward_line(ot::test::Generator& random, Index size, int kind) {
  const VectorXd points = kind % 2 == 0 ? random.normal(size, 1) : 0.25 * random.lattice(size, 1, 7);
  VectorXd weights = random.weights(size);
  if (kind / 2 % 3 == 1) weights.setOnes();
  if (kind / 2 % 3 == 2) weights = random.lattice(size, 1, 2).array().floor() * random.lattice(size, 1, 1).array();
  if (weights.sum() == 0) weights[size / 2] = 1;
  return ot::PointCloud{points, weights}.normalized();
}

template <class Function>
Eigen::MatrixXd of_differences(const ot::PointCloud<double>& mu, const ot::PointCloud<double>& nu, Function function) {
  return Eigen::MatrixXd::NullaryExpr(
      mu.size(), nu.size(), [&](Index i, Index j) { return function(mu.points()(i, 0) - nu.points()(j, 0)); });
}

}  // namespace

TEST_CASE("Quantile passes the hard one-dimensional cases") {
  for (const auto& hard : ot::test::hard_cases("wasserstein_1d")) {
    CAPTURE(hard.name);
    const ot::PointCloud mu{hard.matrix("X"), hard.vector("a")};
    const ot::PointCloud nu{hard.matrix("Y"), hard.vector("b")};
    const ot::Problem problem{mu, nu, ot::EuclideanPower{hard.number("p")}};
    if (hard.error.empty()) {
      const auto result = ot::solve(problem, ot::Quantile{});
      CHECK_THAT(result.cost, WithinAbs(hard.cost, hard.margin()));
      CHECK(result.report.gap < 1e-13);
    } else {
      CHECK_ERROR(ot::InvalidInput, hard.error, ot::solve(problem, ot::Quantile{}));
    }
  }
}

TEST_CASE("Quantile returns a certified optimum on the line") {
  ot::test::Generator random(1);
  for (int trial = 0; trial < 1500; ++trial) {
    CAPTURE(trial);
    const auto mu = awkward_line(random, random.integer(1, 24), trial);
    const auto nu = awkward_line(random, random.integer(1, 24), trial + trial / 6 % 2 * (trial / 12));
    const double p = std::array{1.0, 2.0, 1.5, 3.0, 1.0}[static_cast<std::size_t>(trial % 5)];
    const auto result = ot::solve(ot::Problem{mu, nu, ot::EuclideanPower{p}}, ot::Quantile{});
    const auto C = of_differences(mu, nu, [p](double t) { return std::pow(std::abs(t), p); });
    REQUIRE(ot::test::optimality_error(C, mu.weights(), nu.weights(), result) < 1e-13);
    REQUIRE(result.plan.entries().size() < mu.size() + nu.size());
    REQUIRE_THAT(std::pow(ot::detail::line_distance(mu, nu, p), p), WithinRel(result.cost, 1e-12));
  }
}

TEST_CASE("Quantile returns a certified optimum on the circle") {
  ot::test::Generator random(2);
  for (int trial = 0; trial < 1500; ++trial) {
    CAPTURE(trial);
    const auto mu = awkward_line(random, random.integer(1, 24), trial);
    const auto nu =
        trial % 50 == 7 ? mu : awkward_line(random, random.integer(1, 24), trial + trial / 6 % 2 * trial / 12);
    const double p = std::array{1.0, 2.0, 1.5, 3.0, 1.0}[static_cast<std::size_t>(trial % 5)];
    const double period = trial % 7 < 4 ? 1 : 6.3;
    const ot::Problem problem{mu, nu, ot::CircleDistance{period, p}};
    const auto C = of_differences(mu, nu, [=](double t) { return std::pow(std::abs(std::remainder(t, period)), p); });
    const auto result = ot::solve(problem, ot::Quantile{});
    REQUIRE(ot::test::optimality_error(C, mu.weights(), nu.weights(), result) < 1e-12);
    REQUIRE_THAT(problem.bound_cost()(0, 0), WithinAbs(C(0, 0), 1e-13));
  }
}

TEST_CASE("no sliver of mass crosses the gap between clusters") {
  for (const Index n : {10, 30, 3000}) {
    VectorXd x = VectorXd::Zero(n);
    x.tail(n * 3 / 10).setConstant(1e12);
    const ot::PointCloud nu{Eigen::Vector3d{1, 1, 1e12 + 1}, Eigen::Vector3d{0.3, 0.4, 0.3}};
    const auto result = ot::solve(ot::Problem{ot::PointCloud{x}, nu}, ot::Quantile{});
    CHECK_THAT(result.cost, WithinRel(1.0, 1e-12));
    CHECK(result.report.gap < 1e-12);
    CHECK(ot::detail::line_distance(ot::PointCloud{x}, nu, ot::infinity) == 1);
  }
}

TEST_CASE("light tails are matched on their own scale") {
  const VectorXd x = VectorXd::LinSpaced(201, -20, 20);
  const VectorXd density = (-x.array().square() / 2).exp();
  const auto mu = ot::PointCloud{x, density}.normalized();
  const auto nu = ot::PointCloud{2 * x.reverse(), density.reverse()}.normalized();
  const auto result = ot::solve(ot::Problem{mu, nu}, ot::Quantile{});
  CHECK(result.plan.assignment() == Eigen::VectorXi::LinSpaced(201, 200, 0));
  CHECK(ot::detail::line_distance(mu, nu, ot::infinity) == 20);
}

TEST_CASE("the distance on a line survives powers that overflow") {
  const ot::PointCloud mu{Eigen::Vector2d{0, 1e5}};
  const ot::PointCloud nu{Eigen::Vector2d{1e4, 1e5}};
  CHECK_THAT(ot::detail::line_distance(mu, nu, 200), WithinRel(1e4 * std::pow(0.5, 1.0 / 200), 1e-13));
  CHECK(ot::detail::line_distance(mu, mu, 200) == 0);
  CHECK_ERROR(ot::InvalidInput, "rescale", ot::solve(ot::Problem{mu, nu, ot::EuclideanPower{200}}, ot::Quantile{}));
}

TEST_CASE("Quantile takes grids, floats and strided views") {
  const ot::Grid grid{Eigen::Vector3f{1, 0, 3}, 0.5};
  const Eigen::Matrix<float, 2, 2, Eigen::RowMajor> table{{2, 9}, {0, 9}};
  const ot::PointCloud cloud{ot::view(table.col(0)), Eigen::Vector2f{3, 1}};
  const auto result = ot::solve(ot::Problem{grid, cloud, ot::Manhattan{}}, ot::Quantile{});
  CHECK(result.cost == 3);
  CHECK(result.plan.dense() == Eigen::Matrix<float, 3, 2>{{0, 1}, {0, 0}, {3, 0}});
}

TEST_CASE("Quantile refuses what sorting cannot solve") {
  const ot::PointCloud line{Eigen::Vector2d{0, 1}};
  const ot::PointCloud plane{Eigen::Matrix2d::Identity()};
  CHECK_ERROR(ot::InvalidInput, "convex", ot::solve(ot::Problem{line, line, ot::EuclideanPower{0.5}}, ot::Quantile{}));
  CHECK_ERROR(ot::InvalidInput, "dimension 2", ot::solve(ot::Problem{line, plane}, ot::Quantile{}));
  CHECK_ERROR(ot::InvalidInput, "period", ot::CircleDistance{0});
}
