#include <ot/solver/sliced/sliced_gradient.hpp>

#include "slice_oracle.hpp"
#include "support/catch.hpp"
#include "support/generators.hpp"

using Eigen::MatrixXd;
using Eigen::VectorXd;
using ot::Index;

namespace {

/// A projection with more parameters than dimensions, and no derivatives of its own.
struct Ridge {
  static Index parameters(Index dimension) { return dimension + 1; }
  double operator()(const ot::PointView<double>& x, const ot::PointView<double>& theta) const {
    return std::tanh(x.dot(theta.head(x.size())) + theta[x.size()]);
  }
};

struct SmoothRidge : Ridge {
  [[nodiscard]] VectorXd direction_gradient(const ot::PointView<double>& x, const ot::PointView<double>& theta) const {
    return (1 - std::pow((*this)(x, theta), 2)) * (VectorXd(theta.size()) << x, 1).finished();
  }
  [[nodiscard]] VectorXd point_gradient(const ot::PointView<double>& x, const ot::PointView<double>& theta) const {
    return (1 - std::pow((*this)(x, theta), 2)) * theta.head(x.size());
  }
};

/// Compares the gradient with a central difference along one random change of everything.
template <class Solver>
void check_sliced_gradient(const Solver& solver, double p, double tolerance = 1e-5) {
  const auto clouds = ot::test::mixtures(41, 35, 3, 7);
  ot::test::Generator random(8);
  const ot::test::CloudPair change{random.normal(41, 3), random.normal(35, 3), random.weights(41), random.weights(35)};
  const auto problem = [&](double t) {
    return ot::Problem{ot::PointCloud{(clouds.x + t * change.x).array() + 2, clouds.a + t * change.a},
                       ot::PointCloud{clouds.y + t * change.y, clouds.b + t * change.b}, ot::EuclideanPower{p}};
  };
  const auto gradient = ot::sliced_gradient(problem(0), solver);
  const double slope = gradient.source_points.cwiseProduct(change.x).sum() + gradient.source_weights.dot(change.a) +
                       gradient.target_points.cwiseProduct(change.y).sum() + gradient.target_weights.dot(change.b);
  const double step = tolerance / 100;
  const double rise = ot::solve(problem(step), solver).cost - ot::solve(problem(-step), solver).cost;
  CHECK_THAT(slope, WithinRel(rise / (2 * step), tolerance));
  CHECK_THAT(gradient.cost, WithinRel(ot::solve(problem(0), solver).cost, 1e-12));
}

}  // namespace

TEST_CASE("sliced gradients match finite differences") {
  for (const double p : {1.0, 2.0, 3.0}) check_sliced_gradient(ot::Sliced{.projections = 6}, p);
  check_sliced_gradient(ot::Sliced{.projections = 6, .projection = ot::PolynomialProjection{3}}, 2);
  check_sliced_gradient(ot::Sliced{.projections = 6, .projection = ot::CircularProjection{5}}, 2);
  check_sliced_gradient(ot::Sliced{.projections = 6, .projection = Ridge{}}, 2);
  check_sliced_gradient(ot::Sliced{.projections = 6, .projection = SmoothRidge{}}, 2);
  check_sliced_gradient(ot::Sliced{.directions = ot::MaxDirection{}, .tolerance = 1e-12}, 2, 1e-2);
}

TEST_CASE("max-sliced finds a direction planted in 50 dimensions") {
  ot::test::Generator random(9);
  const VectorXd planted = random.normal(50, 1).normalized();
  const MatrixXd x = random.normal(3000, 50);
  const MatrixXd y = random.normal(3000, 50);
  const VectorXd along = y * planted;
  const std::map<std::string, VectorXd> changes{
      {"shifted", along.array() + 1}, {"stretched", 2 * along}, {"squeezed", 0.3 * along}};
  for (const auto& [name, changed] : changes) {
    CAPTURE(name);
    const ot::Problem problem{ot::PointCloud{x}, ot::PointCloud{y + (changed - along) * planted.transpose()}};
    const auto result = ot::solve(problem, ot::Sliced{.directions = ot::MaxDirection{}});
    CHECK(result.report.converged());
    CHECK(std::abs(result.directions.row(0).dot(planted)) > 0.95);
    CHECK(result.cost >= ot::test::slice_oracle(problem.mu, problem.nu, planted, 2, ot::test::inner_product));
  }
}

TEST_CASE("the search beats a dense sample of directions under every projection") {
  const auto check = [](auto projection, Index d) {
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
      const auto [x, y, a, b] = ot::test::mixtures(40, 30, d, seed);
      const ot::Problem problem{ot::PointCloud{x, a}, ot::PointCloud{y, b}, ot::EuclideanPower{1 + seed % 2}};
      const auto sampled = ot::solve(problem, ot::Sliced{.projections = 3000, .projection = projection});
      const auto found = ot::solve(problem, ot::Sliced{.directions = ot::MaxDirection{}, .projection = projection});
      CHECK(found.cost >= (1 - 1e-4) * sampled.slice_costs.maxCoeff());
    }
  };
  check(ot::LinearProjection{}, 1);
  check(ot::LinearProjection{}, 3);
  check(ot::PolynomialProjection{3}, 2);
  check(ot::CircularProjection{2}, 3);
  check(Ridge{}, 2);
  check(SmoothRidge{}, 2);
}

TEST_CASE("distributional slicing lies between the plain and the max-sliced cost") {
  const auto [x, y, a, b] = ot::test::mixtures(200, 200, 10, 3);
  const ot::Problem problem{ot::PointCloud{x}, ot::PointCloud{y}};
  const auto cost = [&](double diversity) {
    return ot::solve(problem, ot::Sliced{.projections = 20, .directions = ot::DistributionalDirections{diversity}})
        .cost;
  };
  const double plain = ot::solve(problem, ot::Sliced{.projections = 1000}).cost;
  const double most = ot::solve(problem, ot::Sliced{.directions = ot::MaxDirection{}}).cost;
  CHECK(cost(0) <= most * (1 + 1e-5));
  CHECK(cost(0) > 0.9 * most);
  CHECK(cost(2) < 0.9 * most);
  CHECK(cost(2) > cost(20));
  CHECK(cost(20) > plain);
}

TEST_CASE("searches obey budgets and limits, and accept equal measures") {
  const auto [x, y, a, b] = ot::test::mixtures(50, 50, 6, 1);
  const ot::Problem problem{ot::PointCloud{x}, ot::PointCloud{y}};
  const auto cut = ot::solve(problem, ot::Sliced{.directions = ot::MaxDirection{}, .budget = {.iterations = 2}});
  CHECK(cut.report.status == ot::Status::budget_spent);
  CHECK(cut.report.iterations == 2);
  CHECK_ERROR(ot::NotConverged, "Sliced",
              ot::solve(problem, ot::Sliced{.directions = ot::MaxDirection{}, .max_iterations = 1}));
  const ot::Problem same{problem.mu, problem.mu};
  CHECK(ot::solve(same, ot::Sliced{.directions = ot::MaxDirection{}}).cost == 0);
  CHECK(ot::solve(same, ot::Sliced{.directions = ot::DistributionalDirections{}}).cost == 0);
}
