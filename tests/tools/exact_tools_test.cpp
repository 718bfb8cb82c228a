// Certificates, c-transforms, costs of plans, barycentric maps, distances and pairwise matrices.
#include <ot/cost/dense_cost.hpp>
#include <ot/measure/histogram.hpp>
#include <ot/measure/point_cloud.hpp>
#include <ot/plan/dense_plan.hpp>
#include <ot/tools/barycentric_map.hpp>
#include <ot/tools/certify.hpp>
#include <ot/tools/pairwise.hpp>
#include <ot/tools/wasserstein.hpp>

#include "support/catch.hpp"
#include "support/generators.hpp"
#include "support/min_cost_flow.hpp"

namespace ot::test {

TEST_CASE("certify accepts an optimum and names what is wrong with anything else") {
  const CloudPair clouds = mixtures(12, 9, 2, 1);
  const Eigen::MatrixXd C = squared_distances(clouds.x, clouds.y);
  const Problem problem{PointCloud{clouds.x, clouds.a}, PointCloud{clouds.y, clouds.b}};
  const double optimum = min_cost_flow(C, clouds.a, clouds.b, 1);
  const auto result = solve(problem);
  CHECK(certify(problem, result).optimal());
  CHECK(certify(problem, DensePlan{result.plan.dense()}, result.f.array() + 5, result.g.array() - 5).optimal());

  const DensePlan product{clouds.a * clouds.b.transpose()};
  const Certificate loose = certify(problem, product, result.f, result.g);
  CHECK(!loose.optimal());
  CHECK_THAT(loose.cost, WithinRel(clouds.a.dot(C * clouds.b), 1e-13));
  CHECK_THAT(loose.gap, WithinRel(1 - optimum / loose.cost, 1e-10));
  CHECK(!certify(problem, product, result.f.array() + 1e15, result.g.array() - 1e15).optimal());

  const Certificate inflated = certify(problem, result.plan, result.f.array() + 0.1, result.g);
  CHECK(!inflated.optimal());
  CHECK_THAT(inflated.lower_bound, WithinRel(optimum, 1e-12));
  CHECK_THAT(certify(problem, DensePlan{0.9 * result.plan.dense()}, result.f, result.g).marginal_error,
             WithinRel(0.2, 1e-12));
  CHECK_ERROR(InvalidInput, "size 12", certify(problem, result.plan, result.g, result.g));
  CHECK_ERROR(InvalidInput, "shape", certify(problem, DensePlan{C.transpose()}, result.f, result.g));
}

TEST_CASE("the lower bound of a partial or TV certificate holds for any potentials") {
  Generator random(2);
  const CloudPair clouds = mixtures(8, 7, 2, 2);
  const Eigen::MatrixXd C = squared_distances(clouds.x, clouds.y);
  const PointCloud mu{clouds.x, clouds.a};
  const PointCloud nu{clouds.y, clouds.b};
  const DensePlan plan{0.6 * clouds.a * clouds.b.transpose()};
  for (int trial = 0; trial < 30; ++trial) {
    const Eigen::VectorXd f = random.normal(8, 1);
    const Eigen::VectorXd g = 0.1 * random.normal(7, 1);
    CHECK(certify(Problem{mu, nu, SqEuclidean{}, Partial{0.6}}, plan, f, g).lower_bound <=
          min_cost_flow(C, clouds.a, clouds.b, 0.6));
    CHECK(certify(Problem{mu, nu, SqEuclidean{}, TV{0.1}}, plan, f, g).lower_bound <=
          min_cost_flow(C, clouds.a, clouds.b, 1, 0.2));
  }
}

TEST_CASE("c-transforms are the minima of the reduced costs") {
  Generator random(3);
  const CloudPair clouds = mixtures(300, 211, 3, 3);
  const Eigen::MatrixXd C = squared_distances(clouds.x, clouds.y);
  const Problem problem{PointCloud{clouds.x}, PointCloud{clouds.y}};
  const Eigen::VectorXd g = random.normal(211, 1);
  const Eigen::VectorXd f = c_transform(problem, g);
  CHECK(f.isApprox((C.rowwise() - g.transpose()).rowwise().minCoeff(), 1e-13));
  CHECK(c_transform_transpose(problem, f).isApprox((C.colwise() - f).colwise().minCoeff().transpose(), 1e-13));
  CHECK_ERROR(InvalidInput, "NaN", c_transform(problem, g.cwiseSqrt()));
}

TEST_CASE("a plan costs infinitely much only if it uses a forbidden pair") {
  const Histogram half{Eigen::Vector2d(0.5, 0.5)};
  const Problem problem{half, half, DenseCost{Eigen::Matrix2d{{1, infinity}, {2, 3}}}};
  CHECK(transport_cost(problem, DensePlan{Eigen::Matrix2d{{0.5, 0}, {0, 0.5}}}) == 2);
  CHECK(transport_cost(problem, DensePlan{Eigen::Matrix2d::Constant(0.25)}) == infinity);
}

TEST_CASE("the barycentric map averages targets, and leaves points without mass in place") {
  const Eigen::Matrix2d Y{{0, 0}, {4, 8}};
  CHECK(barycentric_map(DensePlan{Eigen::Matrix2d{{0.3, 0.1}, {0, 0.6}}}, Y).isApprox(Eigen::Matrix2d{{1, 2}, {4, 8}}));
  const DensePlan plan{Eigen::Matrix2d{{0.5, 0.5}, {0, 0}}};
  const Problem problem{PointCloud{Eigen::Matrix2d{{1, 1}, {7, 9}}, Eigen::Vector2d(1, 0)}, PointCloud{Y}};
  CHECK(barycentric_map(problem, plan) == Eigen::Matrix2d{{2, 4}, {7, 9}});
  CHECK_ERROR(InvalidInput, "row 1", barycentric_map(plan, Y));
}

TEST_CASE("the Wasserstein distance to a shifted copy is the length of the shift") {
  const Eigen::MatrixXd X = Generator(4).normal(200, 2);
  for (const double p : {1.0, 1.5, 2.0, 3.0}) {
    CHECK_THAT(wasserstein(PointCloud{X}, PointCloud{X.rowwise() + Eigen::RowVector2d(3, 4)}, p), WithinRel(5, 1e-12));
  }
  CHECK_ERROR(InvalidInput, "at least 1", wasserstein(PointCloud{X}, PointCloud{X}, 0.5));
}

TEST_CASE("pairwise solves every pair, and asymmetric costs both ways") {
  Generator random(5);
  std::vector<PointCloud<double>> clouds;
  for (Index size = 1; size <= 6; ++size) clouds.emplace_back(random.normal(size, 2), random.weights(size));
  const auto uphill = [](const auto& x, const auto& y) { return std::max(y[0] - x[0], 0.0); };
  const auto squared = [](const auto& x, const auto& y) { return (x - y).squaredNorm(); };
  const auto expected = [&](const auto& cost) -> Eigen::MatrixXd {
    return Eigen::MatrixXd::NullaryExpr(6, 6, [&](Index i, Index j) {
      const auto& mu = clouds.at(static_cast<std::size_t>(i));
      const auto& nu = clouds.at(static_cast<std::size_t>(j));
      return min_cost_flow(cost_matrix(mu.points(), nu.points(), cost), mu.weights(), nu.weights(), 1);
    });
  };
  CHECK(pairwise(clouds, SqEuclidean{}, NetworkSimplex{}).isApprox(expected(squared), 1e-12));
  CHECK(pairwise(clouds, uphill).isApprox(expected(uphill), 1e-12));
  CHECK(
      pairwise(std::vector(clouds.begin(), clouds.begin() + 2), clouds).isApprox(expected(squared).topRows(2), 1e-12));
  clouds.emplace_back(random.normal(3, 5));
  CHECK_ERROR(InvalidInput, "measures 0 and 6", pairwise(clouds));
}

}  // namespace ot::test
