// The Gromov-Wasserstein loss and its gradient, straight from their definitions.
#pragma once

#include <Eigen/Core>
#include <cmath>

namespace ot::test {

inline double square_loss(double x, double y) { return (x - y) * (x - y); }
inline double kl_loss(double x, double y) { return (x > 0 ? x * std::log(x / y) : 0) - x + y; }

/// Entry (i, j) is Σₖₗ (L(Aᵢₖ, Bⱼₗ) + L(Aₖᵢ, Bₗⱼ)) Pₖₗ.
inline Eigen::MatrixXd four_index_gradient(const Eigen::MatrixXd& A, const Eigen::MatrixXd& B, const Eigen::MatrixXd& P,
                                           double (*loss)(double, double) = square_loss) {
  Eigen::MatrixXd gradient = Eigen::MatrixXd::Zero(P.rows(), P.cols());
  for (Eigen::Index k = 0; k < P.rows(); ++k) {
    for (Eigen::Index l = 0; l < P.cols(); ++l) {
      for (Eigen::Index j = 0; P(k, l) != 0 && j < P.cols(); ++j) {
        for (Eigen::Index i = 0; i < P.rows(); ++i) {
          gradient(i, j) += (loss(A(i, k), B(j, l)) + loss(A(k, i), B(l, j))) * P(k, l);
        }
      }
    }
  }
  return gradient;
}

/// Σ L(Aᵢₖ, Bⱼₗ) Pᵢⱼ Pₖₗ.
inline double four_index_sum(const Eigen::MatrixXd& A, const Eigen::MatrixXd& B, const Eigen::MatrixXd& P,
                             double (*loss)(double, double) = square_loss) {
  return four_index_gradient(A, B, P, loss).cwiseProduct(P).sum() / 2;
}

}  // namespace ot::test
