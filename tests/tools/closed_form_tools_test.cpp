#include <ot/measure/gaussian_samples.hpp>
#include <ot/measure/histogram.hpp>
#include <ot/tools/certify.hpp>
#include <ot/tools/mixture_transport.hpp>
#include <ot/tools/pairwise.hpp>
#include <ot/tools/wasserstein.hpp>

#include "support/catch.hpp"
#include "support/generators.hpp"

namespace {

ot::Gaussian<double> normal_on_line(double mean, double deviation) {
  return {Eigen::VectorXd::Constant(1, mean), Eigen::VectorXd::Constant(1, deviation * deviation)};
}

/// The least threshold for which a plan needs no longer move, found with the simplex on costs of 0 and 1.
double bottleneck(const ot::PointCloud<double>& mu, const ot::PointCloud<double>& nu) {
  const Eigen::MatrixXd distances = ot::test::squared_distances(mu.points(), nu.points()).cwiseSqrt();
  double least = ot::infinity;
  for (const double threshold : distances.reshaped()) {
    const ot::DenseCost too_long{(distances.array() > threshold).cast<double>()};
    if (threshold < least && ot::solve(ot::Problem{mu, nu, too_long}).cost < 1e-12) least = threshold;
  }
  return least;
}

}  // namespace

TEST_CASE("the default solver sorts one-dimensional data, and agrees with the simplex") {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    auto [x, y, a, b] = ot::test::mixtures(seed < 9 ? 9 : 400, seed < 9 ? 7 : 300, 1, seed);
    a[0] = b[1] = 0;
    const auto mu = ot::PointCloud{x, a}.normalized();
    const auto nu = ot::PointCloud{y, b}.normalized();
    const double p = 1 + static_cast<double>(seed % 3) / 2;
    const auto check = [](const auto& problem) {
      const auto sorted = ot::solve(problem);
      CHECK(sorted.report.iterations == 0);
      CHECK(ot::certify(problem, sorted).optimal());
      CHECK_THAT(sorted.cost, WithinRel(ot::solve(problem, ot::NetworkSimplex{}).cost, 1e-11));
      return sorted.cost;
    };
    const double cost = check(ot::Problem{mu, nu, ot::EuclideanPower{p}});
    check(ot::Problem{mu, nu, ot::CircleDistance{0.7, p}});
    CHECK_THAT(ot::wasserstein(mu, nu, p), WithinRel(std::pow(cost, 1 / p), 1e-12));
    CHECK(ot::pairwise(std::vector{mu, nu}, ot::EuclideanPower{p})(0, 1) == cost);
    if (seed < 9) CHECK_THAT(ot::wasserstein(mu, nu, ot::infinity), WithinRel(bottleneck(mu, nu), 1e-14));
  }
}

TEST_CASE("a concave cost on a line goes to the simplex") {
  const ot::Problem problem{ot::PointCloud{Eigen::Vector2d{0, 1}}, ot::PointCloud{Eigen::Vector2d{1, 2}},
                            ot::EuclideanPower{0.5}};
  CHECK_THAT(ot::solve(problem).cost, WithinRel(std::sqrt(2.0) / 2, 1e-12));
}

TEST_CASE("tree transport equals the simplex on the same metric") {
  ot::test::Generator random(1);
  Eigen::VectorXi parents = Eigen::VectorXi::Constant(150, -1);
  for (int v = 1; v < 150; ++v) parents[v] = static_cast<int>(random.integer(std::max(0, v - 9), v - 1));
  const ot::TreeCost cost{ot::Tree{parents, random.uniform(150, 1)}};
  const ot::Histogram mu{random.weights(150)};
  const ot::Problem balanced{mu, ot::Histogram{random.weights(150)}, cost};
  CHECK_THAT(ot::solve(balanced).cost, WithinRel(ot::solve(balanced, ot::NetworkSimplex{}).cost, 1e-11));
  const ot::Problem unbalanced{mu, ot::Histogram{1.1 * random.weights(150)}, cost, ot::TV{1.5}};
  const auto result = ot::solve(unbalanced);
  CHECK_THAT(result.objective, WithinRel(ot::solve(unbalanced, ot::NetworkSimplex{}).objective, 1e-11));
  CHECK(ot::certify(unbalanced, result).optimal());
}

TEST_CASE("wasserstein takes Gaussians, and says where p is out of reach") {
  CHECK_THAT(ot::wasserstein(normal_on_line(0, 1), normal_on_line(3, 5)), WithinRel(5.0, 1e-14));
  CHECK_ERROR(ot::InvalidInput, "must be 2", ot::wasserstein(normal_on_line(0, 1), normal_on_line(3, 5), 1));
  const ot::PointCloud plane{Eigen::MatrixXd::Identity(2, 2)};
  CHECK_ERROR(ot::InvalidInput, "one-dimensional", ot::wasserstein(plane, plane, ot::infinity));
}

TEST_CASE("pairwise compares sketches as it does their clouds") {
  ot::test::Generator random(2);
  const ot::Sliced solver{.projections = 10};
  std::vector<ot::PointCloud<double>> clouds;
  std::vector<ot::SlicedSketch<double>> sketches;
  for (const ot::Index size : {20, 30, 30}) sketches.emplace_back(clouds.emplace_back(random.normal(size, 4)), solver);
  CHECK(ot::pairwise(sketches).isApprox(ot::pairwise(clouds, ot::SqEuclidean{}, solver), 1e-13));
}

TEST_CASE("mixtures are transported component by component") {
  const ot::GaussianMixture mu{std::vector{normal_on_line(0, 1), normal_on_line(100, 2)}, Eigen::Vector2d{0.75, 0.25}};
  const ot::GaussianMixture nu{std::vector{normal_on_line(104, 5), normal_on_line(1, 1)}};
  const auto result = ot::solve(ot::Problem{mu, nu});
  CHECK_THAT(result.cost, WithinRel(0.5 * 1 + 0.25 * (104 * 104 + 16) + 0.25 * (16 + 9), 1e-13));
  CHECK(result.plan.dense().isApprox(Eigen::Matrix2d{{0.25, 0.5}, {0.25, 0}}));
  CHECK_THAT(ot::solve(ot::Problem{mu, ot::geodesic(mu, nu, 0.25)}).cost, WithinRel(result.cost / 16, 1e-11));
  CHECK_ERROR(ot::InvalidInput, "2 components",
              ot::GaussianMixture{std::vector(2, mu.component(0)), Eigen::Vector3d::Ones()});
}

TEST_CASE("the map between mixtures weighs its routes by density") {
  const ot::GaussianMixture mu{std::vector{normal_on_line(0, 1), normal_on_line(2, 3)}};
  const ot::GaussianMixture nu{std::vector{normal_on_line(-1, 1), normal_on_line(9, 6)}};
  const Eigen::MatrixXd moved = ot::MixtureMap{mu, nu}(Eigen::Vector2d{1, 1e4});
  const double first = std::exp(-0.5);
  const double second = std::exp(-0.5 / 9) / 3;
  CHECK_THAT(moved(0, 0), WithinRel(7 * second / (first + second), 1e-13));
  CHECK_THAT(moved(1, 0), WithinRel(9 + 2 * (1e4 - 2), 1e-13));
  CHECK_ERROR(ot::InvalidInput, "singular", ot::MixtureMap{ot::GaussianMixture{std::vector{normal_on_line(0, 0)}}, nu});
}
