// A check of exact results by linear programming duality, in dense arithmetic that shares nothing with the solvers.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <limits>

namespace ot::test {

/// The worst violation of the marginals, the dual constraints, the reported cost and the zero duality gap, with costs
/// measured against the largest one.
template <class Result>
double optimality_error(const Eigen::MatrixXd& C, const Eigen::VectorXd& a, const Eigen::VectorXd& b,
                        const Result& result) {
  const Eigen::MatrixXd P = result.plan.dense();
  if (!P.allFinite() || !result.f.allFinite() || !result.g.allFinite()) return std::numeric_limits<double>::infinity();
  const double unit = std::max(C.cwiseAbs().maxCoeff(), 1.0);
  const Eigen::MatrixXd slack = (C.colwise() - result.f).rowwise() - result.g.transpose();
  return std::max({-P.minCoeff(), (P.rowwise().sum() - a).lpNorm<1>(), (P.colwise().sum().transpose() - b).lpNorm<1>(),
                   -slack.minCoeff() / unit, std::abs(C.cwiseProduct(P).sum() - result.cost) / unit,
                   std::abs(a.dot(result.f) + b.dot(result.g) - result.cost) / unit});
}

}  // namespace ot::test
