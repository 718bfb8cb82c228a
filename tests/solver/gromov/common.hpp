// Small problems given as matrices, and the checks that every sparse answer to them must pass.
#pragma once

#include <ot/cost/dense_cost.hpp>
#include <ot/measure/point_cloud.hpp>
#include <ot/solver/gromov/frank_wolfe.hpp>

#include "support/catch.hpp"
#include "support/four_index_sum.hpp"
#include "support/generators.hpp"

namespace ot::test {

using Loss = double (*)(double, double);

struct Spaces {
  Eigen::VectorXd a, b;
  Eigen::MatrixXd A, B, M;
  double alpha = 1;

  /// The matrices are the squared distances within the clouds, and between them.
  static Spaces of(const CloudPair& clouds, double alpha = 1) {
    const auto& [x, y, a, b] = clouds;
    return {a,
            b,
            squared_distances(x, x),
            squared_distances(y, y),
            x.cols() == y.cols() ? squared_distances(x, y) : Eigen::MatrixXd::Zero(x.rows(), y.rows()),
            alpha};
  }

  /// Asymmetric, with positive entries.
  static Spaces arbitrary(Index n, Index m, std::uint64_t seed, double alpha = 1) {
    Generator random{seed};
    return {random.weights(n),    random.weights(m),
            random.uniform(n, n), random.uniform(m, m).array() + 0.1,
            random.uniform(n, m), alpha};
  }

  template <class... Options>
  [[nodiscard]] auto problem(const Options&... options) const {
    return GromovProblem{Histogram{a}, DenseCost{A}, Histogram{b}, DenseCost{B}, Fused{DenseCost{M}, alpha},
                         options...};
  }

  [[nodiscard]] Spaces mirrored() const { return {b, a, B, A, M.transpose(), alpha}; }

  [[nodiscard]] double cost(const Eigen::MatrixXd& P, Loss loss = square_loss) const {
    return (1 - alpha) * (P.array() > 0).select(M.cwiseProduct(P), 0).sum() + alpha * four_index_sum(A, B, P, loss);
  }

  [[nodiscard]] Eigen::MatrixXd gradient(const Eigen::MatrixXd& P, Loss loss = square_loss) const {
    return (1 - alpha) * M + alpha * four_index_gradient(A, B, P, loss);
  }

  [[nodiscard]] double marginal_error(const Eigen::MatrixXd& P) const {
    return (P.rowwise().sum() - a).lpNorm<1>() + (P.colwise().sum().transpose() - b).lpNorm<1>();
  }
};

inline Spaces uniform_spaces(const Eigen::MatrixXd& A, const Eigen::MatrixXd& B) {
  return {Eigen::VectorXd::Constant(A.rows(), 1 / static_cast<double>(A.rows())),
          Eigen::VectorXd::Constant(B.rows(), 1 / static_cast<double>(B.rows())), A, B,
          Eigen::MatrixXd::Zero(A.rows(), B.rows())};
}

template <class... Options>
auto cloud_problem(const CloudPair& clouds, const Options&... options) {
  return GromovProblem{PointCloud{clouds.x, clouds.a}, SqEuclidean{}, PointCloud{clouds.y, clouds.b}, SqEuclidean{},
                       options...};
}

/// Row k of `y` is row order[k] of `x`, turned into one more dimension and moved.
inline CloudPair isometric_pair(const Eigen::MatrixX3d& x, const std::vector<Index>& order) {
  const Eigen::Matrix<double, 3, 4> frame{{0.36, 0.48, 0, -0.8}, {-0.8, 0.6, 0, 0}, {0.48, 0.64, 0, 0.6}};
  Eigen::MatrixXd shuffled(x.rows(), 3);
  for (Index k = 0; k < x.rows(); ++k) shuffled.row(k) = x.row(*(order.begin() + k));
  const Eigen::VectorXd weights = Eigen::VectorXd::Constant(x.rows(), 1 / static_cast<double>(x.rows()));
  return {x, shuffled.lazyProduct(frame).array() + 5, weights, weights};
}

}  // namespace ot::test
