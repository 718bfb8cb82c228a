// What the tests of exact transport share.
#pragma once

#include <ot/cost/cosine.hpp>
#include <ot/cost/dense_cost.hpp>
#include <ot/cost/saturated.hpp>
#include <ot/cost/sparse_cost.hpp>
#include <ot/measure/histogram.hpp>
#include <ot/measure/point_cloud.hpp>
#include <ot/solve.hpp>
#include <ot/tools/certify.hpp>

#include "support/catch.hpp"
#include "support/generators.hpp"
#include "support/min_cost_flow.hpp"

namespace ot::test {

using Eigen::MatrixXd;
using Eigen::VectorXd;

template <class Rule = Balanced>
auto matrix_problem(const MatrixXd& C, const VectorXd& a, const VectorXd& b, Rule rule = {}) {
  return Problem{Histogram{a}, Histogram{b}, DenseCost{C}, rule};
}

template <class Cost = SqEuclidean, class Rule = Balanced>
auto cloud_problem(const CloudPair& clouds, Cost cost = {}, Rule rule = {}) {
  return Problem{PointCloud{clouds.x, clouds.a}, PointCloud{clouds.y, clouds.b}, cost, rule};
}

inline VectorXd equal_weights(Index size) { return VectorXd::Constant(size, 1 / static_cast<double>(size)); }

/// Checks by dense linear programming duality that the result is a balanced optimum. Each pair's constraint is
/// measured against its own terms, so huge costs hide nothing.
inline void check_optimal(const MatrixXd& C, const VectorXd& a, const VectorXd& b,
                          const Result<SparsePlan<double>>& result) {
  const MatrixXd P = result.plan.dense();
  const double size = a.dot(result.f.cwiseAbs()) + b.dot(result.g.cwiseAbs());
  const Eigen::ArrayXXd sums = result.f.replicate(1, b.size()).rowwise() + result.g.transpose();
  const Eigen::ArrayXXd terms = result.f.cwiseAbs().replicate(1, b.size()).rowwise() + result.g.cwiseAbs().transpose();
  CHECK(result.report.converged());
  CHECK(result.plan.entries().size() < a.size() + b.size());
  CHECK(P.minCoeff() >= 0);
  CHECK((P.rowwise().sum() - a).lpNorm<1>() + (P.colwise().sum().transpose() - b).lpNorm<1>() <= 1e-13 * a.sum());
  CHECK((sums - C.array() <= 1e-12 * (terms + size / a.sum())).all());
  CHECK_THAT((P.array() > 0).select(P.cwiseProduct(C), 0).sum(), WithinAbs(result.cost, 1e-12 * size));
  CHECK_THAT(a.dot(result.f) + b.dot(result.g), WithinAbs(result.cost, 1e-12 * size));
}

/// Forbids about the given share of the pairs.
inline MatrixXd forbid_some(const MatrixXd& C, double share, Generator& random, double marker = infinity) {
  return (random.uniform(C.rows(), C.cols()).array() < share).select(marker, C);
}

inline Eigen::SparseMatrix<double> finite_entries(const MatrixXd& C) {
  Eigen::SparseMatrix<double> S(C.rows(), C.cols());
  for (Index j = 0; j < C.cols(); ++j) {
    S.startVec(j);
    for (Index i = 0; i < C.rows(); ++i) {
      if (C(i, j) < infinity) S.insertBack(i, j) = C(i, j);
    }
  }
  S.finalize();
  return S;
}

}  // namespace ot::test
