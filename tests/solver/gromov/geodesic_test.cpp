#include <numbers>
#include <ot/cost/geodesic.hpp>

#include "common.hpp"

namespace ot::test {
namespace {

Eigen::MatrixXd floyd_warshall(const Eigen::MatrixXd& adjacency) {
  Eigen::MatrixXd D = (adjacency.array() > 0).select(adjacency, infinity);
  D.diagonal().setZero();
  for (Index via = 0; via < D.rows(); ++via) {
    for (Index k = 0; k < D.rows(); ++k) D.col(k) = D.col(k).array().min(D.col(via).array() + D(via, k)).eval();
  }
  return D;
}

}  // namespace

TEST_CASE("shortest paths agree with Floyd and Warshall") {
  Generator random{1};
  const Eigen::MatrixXd A = (random.uniform(40, 40).array() < 0.04).select(random.lattice(40, 40, 8).array() + 1, 0);
  const Eigen::MatrixXd edges = (A.array() > 0).cast<double>();
  const PathOptions directed{.directed = true, .unreachable = infinity};
  const Eigen::MatrixXd truth = floyd_warshall(A);
  REQUIRE(truth.maxCoeff() == infinity);
  CHECK(ShortestPath{A, directed}.matrix() == truth);
  CHECK(ShortestPath{A.sparseView(), directed}.matrix() == truth);
  CHECK(ShortestPath{A, {.hops = true, .unreachable = infinity}}.matrix() ==
        floyd_warshall(edges.cwiseMax(edges.transpose())));
  const double longest = (truth.array() < infinity).select(truth, 0).maxCoeff();
  CHECK(ShortestPath{A.cast<int>(), {.directed = true}}.matrix() == truth.cwiseMin(longest));
  CHECK_ERROR(InvalidInput, "negative", ShortestPath{-A});
  CHECK_ERROR(InvalidInput, "square", ShortestPath{A.topRows(3)});
  CHECK_ERROR(InvalidInput, "limit", ShortestPath{Eigen::SparseMatrix<double>(100'000, 100'000)});
}

TEST_CASE("geodesics go round a circle, not across it") {
  const double step = 2 * std::numbers::pi / 50;
  const Eigen::MatrixXd circle = Eigen::MatrixXd::NullaryExpr(50, 2, [&](Index i, Index k) {
    return std::sin(step * static_cast<double>(i) + std::numbers::pi / 2 * static_cast<double>(k));
  });
  CHECK_THAT(KnnGeodesic(circle, 2).matrix()(3, 28), WithinRel(50 * std::sin(step / 2), 1e-12));
  CHECK(KnnGeodesic{circle, 4, {.hops = true}}.matrix()(0, 20) == 10);
  CHECK(KnnGeodesic{circle, 1000}.matrix().isApprox(squared_distances(circle, circle).cwiseSqrt(), 1e-12));
  CHECK(KnnGeodesic{circle.topRows(1)}.matrix()(0, 0) == 0);
  CHECK_ERROR(InvalidInput, "neighbours", KnnGeodesic(circle, 0));
}

}  // namespace ot::test
