#include <ot/solver/sliced/sketch.hpp>

#include "slice_oracle.hpp"
#include "support/catch.hpp"
#include "support/generators.hpp"

using Eigen::MatrixXd;
using Eigen::VectorXd;
using ot::Index;
using ot::test::inner_product;
using ot::test::worst_slice_error;

TEST_CASE("every slice has the exact one-dimensional cost") {
  ot::test::Generator random(1);
  for (int trial = 0; trial < 120; ++trial) {
    const Index d = random.integer(1, 20);
    const Index n = random.integer(1, 150);
    const Index m = trial % 3 == 0 ? n : random.integer(1, 150);
    const double p = std::array{2.0, 1.0, 2.5, 2.0, 1.0}[static_cast<std::size_t>(trial % 5)];
    CAPTURE(trial, d, n, m, p);
    const ot::RowMatrix<double> x = random.normal(n, d);
    const MatrixXd y = random.lattice(m, d, 2).array() + trial % 2 * 5;
    const auto mu = trial % 4 < 2 ? ot::PointCloud{x} : ot::PointCloud{x, random.weights(n)};
    const auto nu = trial % 4 < 3 ? ot::PointCloud{y} : ot::PointCloud{y, random.weights(m)};
    const ot::Sliced solver{.projections = 7, .seed = trial};
    const auto result = ot::solve(ot::Problem{mu, nu, ot::EuclideanPower{p}}, solver);
    REQUIRE(worst_slice_error(mu, nu, result, p, inner_product) < 1e-12);

    const ot::Problem sketched{ot::SlicedSketch{mu, solver}, ot::SlicedSketch{nu, solver}, ot::EuclideanPower{p}};
    REQUIRE(ot::solve(sketched, ot::SketchComparison{}).slice_costs.isApprox(result.slice_costs, 1e-12));
    const ot::Problem single{ot::PointCloud{x.cast<float>(), mu.weights()},
                             ot::PointCloud{y.cast<float>(), nu.weights()}, ot::EuclideanPower{p}};
    REQUIRE_THAT(ot::solve(single, solver).cost, WithinRel(result.cost, 1e-5));
  }
}

TEST_CASE("batches of slices give the costs that single slices do", "[slow]") {
  const auto [x, y, a, b] = ot::test::mixtures(90'000, 70'000, 2, 1);
  const ot::Problem problem{ot::PointCloud{x, a}, ot::PointCloud{y, b}};
  const auto result = ot::solve(problem, ot::Sliced{.projections = 14});
  const ot::Sliced last{.directions = ot::GivenDirections{result.directions.bottomRows(1)}};
  CHECK_THAT(ot::solve(problem, last).cost, WithinRel(result.slice_costs[13], 1e-12));
  CHECK(worst_slice_error(problem.mu, problem.nu, ot::solve(problem, last), 2, inner_product) < 1e-11);
}

TEST_CASE("generalised projections follow their formulas") {
  const auto [x, y, a, b] = ot::test::mixtures(70, 45, 2, 2);
  const ot::PointCloud mu{x, a};
  const ot::PointCloud nu{y, b};
  const ot::Problem problem{mu, nu};
  const auto cubic = [](const auto& v, const auto& t) {
    return t[0] * v[0] * v[0] * v[0] + t[1] * v[0] * v[0] * v[1] + t[2] * v[0] * v[1] * v[1] +
           t[3] * v[1] * v[1] * v[1];
  };
  const auto circular = [](const auto& v, const auto& t) { return (v - 3 * t).norm(); };
  const auto error = [&](auto projection, auto formula) {
    return worst_slice_error(mu, nu, ot::solve(problem, ot::Sliced{.projections = 9, .projection = projection}), 2,
                             formula);
  };
  CHECK(error(ot::PolynomialProjection{3}, cubic) < 1e-12);
  CHECK(error(ot::PolynomialProjection{1}, inner_product) < 1e-12);
  CHECK(error(ot::CircularProjection{3}, circular) < 1e-12);
  CHECK(error(circular, circular) < 1e-12);
}

TEST_CASE("between shifted copies the value tends to the squared shift over the dimension") {
  ot::test::Generator random(3);
  for (const Index d : {2, 3, 10}) {
    const MatrixXd x = random.normal(20, d);
    const Eigen::RowVectorXd shift = random.normal(1, d);
    const ot::Problem problem{ot::PointCloud{x}, ot::PointCloud{x.rowwise() + shift}};
    const double limit = shift.squaredNorm() / static_cast<double>(d);
    CHECK_THAT(ot::solve(problem, ot::Sliced{.projections = 30}).cost, WithinRel(limit, 1e-10));
    CHECK_THAT(ot::solve(problem, ot::Sliced{.projections = 20'000, .directions = ot::RandomDirections{}}).cost,
               WithinRel(limit, 0.03));
    CHECK_THAT(ot::solve(problem, ot::Sliced{.projections = 5000, .directions = ot::LowDiscrepancyDirections{}}).cost,
               WithinRel(limit, d <= 3 ? 1e-4 : 0.02));
  }
}

TEST_CASE("estimates are unbiased and their standard errors match their spread") {
  for (const Index d : {2, 3, 8, 30}) {
    const auto [x, y, a, b] = ot::test::mixtures(20, 20, d, 4);
    const ot::Problem problem{ot::PointCloud{x}, ot::PointCloud{y}};
    const double truth = ot::solve(problem, ot::Sliced{.projections = 24'000, .seed = 999}).cost;
    const auto spread = [&](auto directions, double most_inflated) {
      Eigen::ArrayXd errors(150);
      Eigen::ArrayXd reported(150);
      for (Index seed = 0; seed < errors.size(); ++seed) {
        const auto estimate = ot::solve(problem, ot::Sliced{.projections = 60, .seed = seed, .directions = directions});
        errors[seed] = estimate.cost - truth;
        reported[seed] = estimate.standard_error;
      }
      const double actual = std::sqrt(errors.square().mean());
      CAPTURE(d, actual, most_inflated);
      CHECK(std::abs(errors.mean()) < 0.3 * actual + 1e-3 * truth);
      CHECK(std::sqrt(reported.square().mean()) + 1e-3 * truth > 0.8 * actual);
      CHECK(std::sqrt(reported.square().mean()) < most_inflated * actual);
      return actual;
    };
    const double independent = spread(ot::RandomDirections{}, 1.25);
    CAPTURE(d);
    CHECK(spread(ot::OrthogonalDirections{}, d == 30 ? 4 : 1.25) < (d <= 3 ? 1.3 : 0.9) * independent);
    CHECK(spread(ot::LowDiscrepancyDirections{}, 1.25) < (d <= 3 ? 0.4 : 1.3) * independent);
  }
}

TEST_CASE("clouds far from the origin keep their digits, and reordered copies cost nothing") {
  ot::test::Generator random(5);
  const Eigen::MatrixXf x = random.lattice(100, 4, 9).cast<float>();
  const Eigen::MatrixXf y = random.lattice(80, 4, 9).cast<float>();
  const auto cost = [](const Eigen::MatrixXf& source, const Eigen::MatrixXf& target) {
    return ot::solve(ot::Problem{ot::PointCloud{source}, ot::PointCloud{target}}, ot::Sliced{}).cost;
  };
  CHECK_THAT(cost(x.array() + 1e7F, y.array() + 1e7F), WithinRel(cost(x, y), 1e-5));
  CHECK(cost(x.array() - 1e3F, x.colwise().reverse().array() - 1e3F) == 0);
}

TEST_CASE("Sliced refuses bad settings and data") {
  const ot::PointCloud cloud{MatrixXd::Identity(3, 3)};
  const ot::Problem problem{cloud, cloud};
  CHECK_ERROR(ot::InvalidInput, "projections", ot::solve(problem, ot::Sliced{.projections = 0}));
  CHECK_ERROR(ot::InvalidInput, "memory", ot::solve(problem, ot::Sliced{.projections = 1e12}));
  CHECK_ERROR(ot::InvalidInput, "dimension",
              ot::solve(ot::Problem{cloud, ot::PointCloud{MatrixXd::Ones(3, 2)}}, ot::Sliced{}));
  CHECK_ERROR(ot::InvalidInput, "mass",
              ot::solve(ot::Problem{cloud, ot::PointCloud{cloud.points(), VectorXd::Ones(3)}}, ot::Sliced{}));
  CHECK_ERROR(ot::InvalidInput, "rescale",
              ot::solve(ot::Problem{cloud, ot::PointCloud{1e200 * cloud.points()}}, ot::Sliced{}));
  CHECK_ERROR(ot::InvalidInput, "zero", ot::GivenDirections{MatrixXd::Zero(1, 3)});
  CHECK_ERROR(ot::InvalidInput, "2 columns",
              ot::solve(problem, ot::Sliced{.directions = ot::GivenDirections{MatrixXd::Ones(3, 2)}}));
  CHECK_ERROR(ot::InvalidInput, "odd", ot::PolynomialProjection{2});
  const ot::PointCloud wide{MatrixXd::Ones(1, 500)};
  CHECK_ERROR(ot::InvalidInput, "monomials",
              ot::solve(ot::Problem{wide, wide}, ot::Sliced{.projection = ot::PolynomialProjection{5}}));
  const ot::Problem sketches{ot::SlicedSketch{cloud, ot::Sliced{}}, ot::SlicedSketch{cloud, ot::Sliced{.seed = 1}}};
  CHECK_ERROR(ot::InvalidInput, "same Sliced solver", ot::solve(sketches, ot::SketchComparison{}));
}
