#include <ot/cost/dense_cost.hpp>
#include <ot/cost/sparse_cost.hpp>
#include <ot/measure/histogram.hpp>
#include <ot/measure/point_cloud.hpp>
#include <ot/solver/gromov/distortion.hpp>

#include "support/catch.hpp"
#include "support/four_index_sum.hpp"
#include "support/generators.hpp"

TEST_CASE("the linearisation at a factored plan is the four-index gradient") {
  using namespace ot::test;
  Generator random{1};
  const Eigen::MatrixXd U = random.uniform(9, 3);
  const Eigen::MatrixXd V = random.uniform(7, 3);
  const Eigen::MatrixXd P = U * V.transpose();
  const auto check = [&](const auto& problem, const Eigen::MatrixXd& A, const Eigen::MatrixXd& B, auto loss) {
    const auto found = ot::detail::distortion_of(problem).linearise(U, V);
    const Eigen::MatrixXd gradient =
        ((found.left * found.right.transpose()).colwise() + found.rows).rowwise() + found.cols.transpose();
    CHECK(gradient.isApprox(four_index_gradient(A, B, P, loss), 1e-12));
    CHECK_THAT(found.loss, WithinRel(four_index_sum(A, B, P, loss), 1e-12));
  };
  const auto a = ot::Histogram<double>::uniform(9);
  const auto b = ot::Histogram<double>::uniform(7);
  const Eigen::MatrixXd A = (random.uniform(9, 9).array() - 0.5).max(0);
  const Eigen::MatrixXd B = random.uniform(7, 7);
  const Eigen::MatrixXd X = random.uniform(9, 2).array() + 100;
  const Eigen::MatrixXd Y = random.uniform(7, 4);
  const ot::SqEuclidean squared;
  check(ot::GromovProblem{a, ot::DenseCost{A}, b, ot::DenseCost{B}}, A, B, square_loss);
  check(ot::GromovProblem{a, ot::SparseCost{A.sparseView()}, b, ot::DenseCost{B}, ot::Partial{0.5}}, A, B, square_loss);
  check(ot::GromovProblem{a, ot::DenseCost{A}, b, ot::DenseCost{B}, ot::KLLoss{}}, A, B, kl_loss);
  check(ot::GromovProblem{ot::PointCloud{X}, squared, ot::PointCloud{Y}, squared}, squared_distances(X, X),
        squared_distances(Y, Y), square_loss);
  check(ot::GromovProblem{ot::PointCloud{X}, squared, b, ot::DenseCost{B}, ot::Fused{ot::DenseCost{P}, 1}, ot::KL{1},
                          ot::KLLoss{}},
        squared_distances(X, X), B, kl_loss);
}
