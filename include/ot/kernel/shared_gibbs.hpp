// One stored matrix G = exp(−C/ε) that many problems share. Its product with many vectors at once keeps one problem in
// each SIMD lane, and so runs at the speed of the arithmetic and not of the memory.
#pragma once

#include <ot/kernel/fixed_kernel.hpp>
#include <ot/kernel/panel/panel_cost.hpp>

namespace ot::detail {

class SharedGibbs {
 public:
  /// The number of vectors in one product.
  static constexpr Index width = 2 * simd::lanes<double>;
  using Bundle = Eigen::Matrix<double, Eigen::Dynamic, width, Eigen::RowMajor>;

  /// Null unless the matrices fit in `memory` bytes and every entry is well within the range of a double.
  static std::shared_ptr<const SharedGibbs> make(const PanelCost& cost, double epsilon, double memory) {
    if (24 * static_cast<double>(cost.rows) * static_cast<double>(cost.cols) > memory) return nullptr;
    RowMatrix<double> costs(cost.rows, cost.cols);
    parallel_ranges(cost.rows, 64, static_cast<double>(cost.cols),
                    [&](Range rows) { cost.tile(rows, {0, cost.cols}, &costs(rows.begin, 0), cost.cols); });
    if (!(costs.maxCoeff() < 500 * epsilon && costs.minCoeff() > -100 * epsilon)) return nullptr;
    return std::make_shared<const SharedGibbs>(std::move(costs), epsilon);
  }

  SharedGibbs(RowMatrix<double> costs, double epsilon)
      : costs_(std::move(costs)),
        plain_(exp_of(costs_.reshaped<Eigen::RowMajor>() / -epsilon)
                   .reshaped<Eigen::RowMajor>(costs_.rows(), costs_.cols())),
        transposed_(plain_.transpose()) {}

  /// out = G V or Gᵀ V, on the calling thread.
  void multiply(const Bundle& values, Orientation orientation, Bundle& out) const {
    const RowMatrix<double>& matrix = orientation == Orientation::plain ? plain_ : transposed_;
    constexpr Index height = simd::register_bytes == 64 ? 8 : 6;
    out.resize(matrix.rows(), width);
    for (Index first = 0; first < matrix.rows(); first += height) {
      Fixed<const double*, height> rows{};
      for (Index r = 0; r < height; ++r) rows[r] = &matrix(std::min(first + r, matrix.rows() - 1), 0);
      Fixed<simd::Doubles, 2 * height> sums{};
      for (Index j = 0; j < matrix.cols(); ++j) {
        const simd::Doubles left = simd::load(&values(j, 0));
        const simd::Doubles right = simd::load(&values(j, simd::lanes<double>));
#pragma GCC unroll 8
        for (Index r = 0; r < height; ++r) {
          sums[2 * r] += rows[r][j] * left;
          sums[2 * r + 1] += rows[r][j] * right;
        }
      }
#pragma GCC unroll 16
      for (Index k = 0; k < 2 * height; ++k) {
        if (first + k / 2 < matrix.rows()) simd::store(&out(first, 0) + k * simd::lanes<double>, sums[k]);
      }
    }
  }

  [[nodiscard]] Eigen::MatrixXd product(const Eigen::MatrixXd& values, Orientation orientation) const {
    const RowMatrix<double>& matrix = orientation == Orientation::plain ? plain_ : transposed_;
    Eigen::MatrixXd result(matrix.rows(), values.cols());
    for (Index c = 0; c < values.cols(); ++c) result.col(c).noalias() = matrix * values.col(c);
    return result;
  }

  /// The sums and the cost of diag(u) G diag(v), in one pass.
  [[nodiscard]] CouplingSums sums(const Eigen::VectorXd& u, const Eigen::VectorXd& v) const {
    CouplingSums sums{.rows = Eigen::VectorXd(u.size()), .cols = Eigen::VectorXd::Zero(v.size())};
    Eigen::VectorXd masses(v.size());
    for (Index i = 0; i < u.size(); ++i) {
      masses = (u[i] * plain_.row(i).transpose()).cwiseProduct(v);
      sums.rows[i] = masses.sum();
      sums.cols += masses;
      sums.cost += costs_.row(i).dot(masses);
    }
    return sums;
  }

 private:
  RowMatrix<double> costs_;
  RowMatrix<double> plain_;
  RowMatrix<double> transposed_;
};

/// One problem's kernel on a shared matrix.
class SharedKernel final : public FixedKernel {
 public:
  SharedKernel(const std::shared_ptr<const SharedGibbs>& gibbs, Eigen::VectorXd a, Eigen::VectorXd b)
      : FixedKernel([gibbs](const Eigen::MatrixXd& values, Orientation way) { return gibbs->product(values, way); },
                    std::move(a), std::move(b),
                    [gibbs](const Eigen::VectorXd& u, const Eigen::VectorXd& v) { return gibbs->sums(u, v); }) {}

  using FixedKernel::col_scalings;
  using FixedKernel::row_scalings;
};

}  // namespace ot::detail
