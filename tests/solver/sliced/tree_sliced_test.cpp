#include <ot/measure/point_cloud.hpp>
#include <ot/solver/sliced/tree_sliced.hpp>

#include "support/catch.hpp"
#include "support/generators.hpp"

TEST_CASE("tree-sliced costs bound the distance between shifted copies, and grow with the shift") {
  const Eigen::MatrixXd x = ot::test::mixtures(300, 1, 3, 1).x;
  const auto check = [&](const auto& solver) {
    double previous = -1;
    for (const double shift : {0.0, 0.05, 0.5, 50.0}) {
      const ot::PointCloud moved{x.colwise().reverse().rowwise() + Eigen::RowVector3d{shift, 0, 0}};
      const auto result = ot::solve(ot::Problem{ot::PointCloud{x}, moved, ot::Euclidean{}}, solver);
      CHECK(result.slice_costs.minCoeff() >= shift);
      CHECK(result.cost <= 12 * shift);
      CHECK(result.cost > previous);
      CHECK(result.standard_error <= 0.2 * result.cost);
      previous = result.cost;
    }
  };
  check(ot::TreeSliced{});
  check(ot::TreeSliced{.trees = 20, .builder = ot::Quadtree{}});
}

TEST_CASE("a point without weight does not change a tree-sliced cost") {
  const auto [x, y, a, b] = ot::test::mixtures(50, 40, 2, 2);
  Eigen::MatrixXd more_x(51, 2);
  Eigen::VectorXd more_a(51);
  more_x << x, 1e12, 1e12;
  more_a << a, 0;
  const ot::PointCloud nu{y, b};
  CHECK(ot::solve(ot::Problem{ot::PointCloud{more_x, more_a}, nu, ot::Euclidean{}}, ot::TreeSliced{}).cost ==
        ot::solve(ot::Problem{ot::PointCloud{x, a}, nu, ot::Euclidean{}}, ot::TreeSliced{}).cost);
}
