// Discrete measures and stored plans: what they accept, what they own and what they refuse.
#include <ot/measure/grid.hpp>
#include <ot/measure/histogram.hpp>
#include <ot/measure/point_cloud.hpp>
#include <ot/plan/dense_plan.hpp>
#include <ot/plan/sparse_plan.hpp>

#include "support/catch.hpp"
#include "support/generators.hpp"

namespace ot::test {

static_assert(PointMeasure<PointCloud<float>> && PointMeasure<Grid<double>> && !PointMeasure<Histogram<double>>);
static_assert(DiscreteMeasure<Histogram<float>> && !Measure<Eigen::MatrixXd>);
static_assert(Plan<SparsePlan<float>> && Plan<DensePlan<double>> && !Plan<Eigen::MatrixXd>);

TEST_CASE("a cloud owns its points unless they are viewed") {
  Eigen::MatrixXd X = Generator(1).normal(5, 4);
  const Eigen::MatrixXd before = X;
  const PointCloud owner{X.block(1, 1, 3, 2)};
  const PointCloud viewer{view(X.block(1, 1, 3, 2))};
  const PointCloud temporary{view(Eigen::MatrixXd(X))};
  X.setZero();
  CHECK(owner.points() == before.block(1, 1, 3, 2));
  CHECK(viewer.points().isZero());
  CHECK(temporary.points() == before);
  CHECK(PointCloud{before.transpose().array() * 2}.points() == 2 * before.transpose());
  CHECK(owner.weights() == Eigen::Vector3d::Constant(1.0 / 3));
}

TEST_CASE("weights are kept as given, and integers become doubles") {
  const Histogram<double> counts = Histogram{Eigen::RowVector3i(1, 0, 3)};
  CHECK(counts.weights() == Eigen::Vector3d(1, 0, 3));
  CHECK(counts.normalized().weights() == Eigen::Vector3d(0.25, 0, 0.75));
  CHECK(Histogram{Eigen::Vector2f(1, 3)}.normalized().weights() == Eigen::Vector2f(0.25F, 0.75F));
}

TEST_CASE("a grid numbers its cells row by row") {
  const Grid grid{Eigen::MatrixXd{{1, 2, 3}, {4, 5, 6}}};
  CHECK(grid.weights() == Eigen::VectorXd::LinSpaced(6, 1, 6));
  CHECK(grid.points().row(5) == Eigen::RowVector2d(1, 2));
  CHECK(Grid{Eigen::Vector3d(1, 1, 1), 0.5}.points() == Eigen::Vector3d(0, 0.5, 1));
  CHECK(Grid{Eigen::VectorXd::Ones(12), {Axis{2}, Axis{3, 2}, Axis{2, 1, 10}}}.points().row(9) ==
        Eigen::RowVector3d(1, 2, 11));
}

TEST_CASE("bad measures are refused with the argument, the index, the value and the rule") {
  const Eigen::MatrixXd X{{0, 1}, {std::nan(""), 2}};
  CHECK_ERROR(InvalidInput, "points(1, 0) is NaN", PointCloud{X});
  CHECK_ERROR(InvalidInput, "weights[1] is -0.25", Histogram{Eigen::Vector2d(1, -0.25)});
  CHECK_ERROR(InvalidInput, "weights[0] is inf", Histogram{Eigen::Vector2d(infinity, 1)});
  CHECK_ERROR(InvalidInput, "total mass", Histogram{Eigen::Vector2d(0, 0)});
  CHECK_ERROR(InvalidInput, "empty", PointCloud{Eigen::MatrixXd(0, 2)});
  CHECK_ERROR(InvalidInput, "must be a vector", Histogram{Eigen::Matrix2d::Ones()});
  CHECK_ERROR(InvalidInput, "size 3", PointCloud{Eigen::Matrix2d::Ones(), Eigen::Vector3d::Ones()});
  CHECK_ERROR(InvalidInput, "span 6 cells", Grid{Eigen::VectorXd::Ones(5), {Axis{2}, Axis{3}}});
  CHECK_ERROR(InvalidInput, "spacing", Grid{Eigen::Matrix2d::Ones(), 0});
}

TEST_CASE("stored plans act like their matrices") {
  Generator random(2);
  const Eigen::MatrixXd P = random.lattice(37, 21, 2);
  const Eigen::MatrixXd V = random.normal(21, 3);
  const Eigen::VectorXf u = random.normal(37, 1).cast<float>();
  const auto check = [&](const auto& plan) {
    CHECK(plan.dense() == P);
    CHECK(plan.apply(V).isApprox(P * V));
    CHECK(plan.apply_transpose(u).isApprox(P.transpose().cast<float>() * u));
    CHECK(plan.row_sums() == P.rowwise().sum());
    CHECK(plan.col_sums() == P.colwise().sum().transpose());
    CHECK_ERROR(InvalidInput, "needs 21", plan.apply(u));
  };
  check(DensePlan{P});
  check(SparsePlan{P.sparseView()});
  CHECK(Eigen::MatrixXd(SparsePlan{P.sparseView()}.sparse()) == P);
}

}  // namespace ot::test
