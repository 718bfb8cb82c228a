#include <ot/cost/low_rank_cost.hpp>
#include <ot/cost/pricing/make_pricing.hpp>
#include <ot/measure/histogram.hpp>

#include "support/catch.hpp"
#include "support/generators.hpp"

TEST_CASE("LowRankCost has the entries of its product") {
  ot::test::Generator random(1);
  const Eigen::MatrixXd A = random.normal(23, 19);
  const Eigen::MatrixXf B = random.normal(37, 19).cast<float>();
  const Eigen::MatrixXd C = A * B.cast<double>().transpose();
  const auto cost = ot::LowRankCost{ot::view(A), B}.bind(ot::Histogram<double>::uniform(23),  //
                                                         ot::Histogram<double>::uniform(37));
  ot::RowMatrix<double> tile(23, 37);
  cost.tile({0, 23}, {0, 37}, tile.data(), 37);
  CHECK(tile.isApprox(C, 1e-13));
  CHECK_THAT(cost.transposed()(30, 4), WithinAbs(C(4, 30), 1e-12));
  CHECK(ot::detail::row_minima(cost, Eigen::VectorXd::Zero(37)).isApprox(C.rowwise().minCoeff(), 1e-13));
}

TEST_CASE("LowRankCost rejects bad factors") {
  const auto three = ot::Histogram<double>::uniform(3);
  Eigen::MatrixXd A = Eigen::MatrixXd::Ones(3, 2);
  CHECK_ERROR(ot::InvalidInput, "columns", ot::LowRankCost{A, A.transpose()});
  CHECK_ERROR(ot::InvalidInput, "shape", ot::LowRankCost{A, A.topRows(2)}.bind(three, three));
  CHECK_ERROR(ot::InvalidInput, "rescale", ot::LowRankCost{1e200 * A, 1e200 * A}.bind(three, three));
  A(2, 1) = ot::infinity;
  CHECK_ERROR(ot::InvalidInput, "A(2, 1)", ot::LowRankCost{A, A}.bind(three, three));
}
