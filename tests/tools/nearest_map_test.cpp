#include <ot/tools/nearest_map.hpp>

#include "support/catch.hpp"
#include "support/generators.hpp"

namespace {

// The definition, by sorting every distance.
Eigen::MatrixXd blend_by_sorting(const Eigen::MatrixXd& points, const Eigen::MatrixXd& images,
                                 const Eigen::MatrixXd& queries, int neighbors) {
  const Eigen::MatrixXd distances = ot::test::squared_distances(points, queries);
  Eigen::MatrixXd moved = queries;
  for (Eigen::Index q = 0; q < queries.rows(); ++q) {
    Eigen::VectorXd sorted = distances.col(q);
    std::sort(sorted.begin(), sorted.end());
    const Eigen::VectorXd weights = (1 - distances.col(q).array() / sorted[neighbors]).max(0);
    moved.row(q) += weights.transpose().lazyProduct(images - points) / weights.sum();
  }
  return moved;
}

double largest_difference(const Eigen::MatrixXd& first, const Eigen::MatrixXd& second) {
  return (first - second).cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
}

}  // namespace

TEST_CASE("NearestMap blends the displacements of the nearest fitted points") {
  const int dimension = GENERATE(1, 2, 3, 5, 20);
  const int neighbors = GENERATE(1, 4, 15);
  CAPTURE(dimension, neighbors);
  ot::test::Generator random(1);
  const Eigen::MatrixXd points = random.mixture(300, dimension, 5);
  const Eigen::MatrixXd images = random.mixture(300, dimension, 7);
  const Eigen::MatrixXd queries = random.normal(101, dimension);
  const ot::NearestMap map{points, images, {.neighbors = neighbors}};
  CHECK(largest_difference(map(queries), blend_by_sorting(points, images, queries, neighbors)) < 1e-9);
}

TEST_CASE("NearestMap with one neighbour reproduces its images") {
  const auto clouds = ot::test::mixtures(200, 200, 3, 2);
  CHECK(largest_difference(ot::NearestMap{clouds.x, clouds.y, {.neighbors = 1}}(clouds.x), clouds.y) < 1e-14);
}

TEST_CASE("NearestMap recovers a translation from any number of points, in any units") {
  const int count = GENERATE(1, 2, 15, 16, 17, 200);
  const double unit = GENERATE(1e-120, 1.0, 1e120);
  CAPTURE(count, unit);
  ot::test::Generator random(3);
  const Eigen::RowVector2d shift(3, -4);
  const Eigen::MatrixXd points = random.lattice(count, 2, 6);
  const Eigen::MatrixXd queries = random.lattice(50, 2, 12) / 2;
  const ot::NearestMap map{unit * points, unit * (points.rowwise() + shift), {.neighbors = GENERATE(1, 3, 15)}};
  CHECK(largest_difference(map(unit * queries) / unit, queries.rowwise() + shift) < 1e-12);
}

TEST_CASE("NearestMap has no seams, among duplicates and across batches") {
  const int count = GENERATE(3, 2000);
  ot::test::Generator random(4);
  const Eigen::MatrixXd points = random.lattice(count, 2, 7);
  const ot::NearestMap map{points, points + 10 * random.normal(count, 2)};
  constexpr int steps = 70'000;
  Eigen::MatrixXd path(steps, 2);
  path << Eigen::VectorXd::LinSpaced(steps, -1, 8), Eigen::VectorXd::LinSpaced(steps, 1.3, 6);
  const Eigen::MatrixXd moved = map(path);
  CHECK(largest_difference(moved.topRows(steps - 1), moved.bottomRows(steps - 1)) < 0.01);
}

TEST_CASE("NearestMap sends copies of a point to the mean of their images") {
  const ot::NearestMap map{Eigen::VectorXi::Constant(101, 7), Eigen::VectorXd::LinSpaced(101, 0, 100)};
  const Eigen::MatrixXf moved = map(Eigen::Vector2f(7, 8));
  CHECK(moved == Eigen::Vector2f(50, 51));
  CHECK(map(Eigen::MatrixXd(0, 1)).rows() == 0);
}

TEST_CASE("NearestMap merges the points of a cell and weighs it by their number") {
  // The cells' means are 0.3, 1.5 and 2.9; at 0.9 the first two are equally near, and move by 10 and 50.
  Eigen::VectorXd points(5);
  Eigen::VectorXd displacements(5);
  points << 0.1, 2.9, 0.3, 1.5, 0.5;
  displacements << 0, 1000, 10, 50, 20;
  const ot::NearestMap map{points, points + displacements, {.neighbors = 2, .cell_size = 1}};
  CHECK_THAT(map(Eigen::VectorXd::Constant(1, 0.9))(0, 0), WithinRel(0.9 + (3 * 10 + 50) / 4.0, 1e-12));
}

TEST_CASE("NearestMap refuses bad input") {
  const Eigen::MatrixXd good = Eigen::MatrixXd::Identity(3, 2);
  Eigen::MatrixXd bad = good;
  bad(2, 1) = std::numeric_limits<double>::quiet_NaN();
  CHECK_ERROR(ot::InvalidInput, "empty", ot::NearestMap{Eigen::MatrixXd(0, 2), Eigen::MatrixXd(0, 2)});
  CHECK_ERROR(ot::InvalidInput, "shape", ot::NearestMap{good, Eigen::MatrixXd(good.transpose())});
  CHECK_ERROR(ot::InvalidInput, "points(2, 1) is NaN", ot::NearestMap{bad, good});
  CHECK_ERROR(ot::InvalidInput, "images(2, 1) is NaN", ot::NearestMap{good, bad});
  CHECK_ERROR(ot::InvalidInput, "at least 1", ot::NearestMap{good, good, {.neighbors = 0}});
  CHECK_ERROR(ot::InvalidInput, "at most 15", ot::NearestMap{good, good, {.neighbors = 16}});
  CHECK_ERROR(ot::InvalidInput, "negative", ot::NearestMap{good, good, {.cell_size = -1}});
  CHECK_ERROR(ot::InvalidInput, "too small", ot::NearestMap{good, good, {.cell_size = 1e-320}});
  const ot::NearestMap map{good, good};
  CHECK_ERROR(ot::InvalidInput, "points(2, 1) is NaN", map(bad));
  CHECK_ERROR(ot::InvalidInput, "dimension", map(Eigen::MatrixXd(good.transpose())));
  CHECK_ERROR(ot::InvalidInput, "rescale", map(Eigen::MatrixXd(1e200 * good)));
}
