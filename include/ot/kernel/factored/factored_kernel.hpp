// The kernel of a Gibbs matrix in factors. A sweep reads the left factor once and the right one twice.
#pragma once

#include <ot/kernel/factored/factored_matrix.hpp>
#include <ot/kernel/fixed_kernel.hpp>

namespace ot::detail {

class FactoredKernel : public FixedKernel {
 public:
  FactoredKernel(const FactoredMatrix& matrix, Eigen::VectorXd a, Eigen::VectorXd b)
      : FixedKernel(
            [matrix, transposed = matrix.transposed()](const Eigen::MatrixXd& values, Orientation orientation) {
              return (orientation == Orientation::plain ? matrix : transposed).multiply(values);
            },
            std::move(a), std::move(b)),
        matrix_(matrix),
        transposed_(matrix.transposed()) {}

  void sweep(const Eigen::VectorXd& v, const RowStep& step, Eigen::VectorXd& out) override {
    const auto scaled_step = [&](Range rows, const double* products, double* u) {
      const auto scalings = row_scalings().segment(rows.begin, rows.size()).array();
      auto sums = row_sums_.segment(rows.begin, rows.size()).array();
      sums = scalings * Eigen::ArrayXd::Map(products, rows.size());
      step(rows, sums.data(), u);
      Eigen::ArrayXd::Map(u, rows.size()) *= scalings;
    };
    row_sums_.resize(a().size());
    u_.resize(a().size(), 1);
    v_ = col_scalings().cwiseProduct(v);
    const Eigen::MatrixXd compressed = matrix_.turn(matrix_.compress(v_), v_.data(), scaled_step, u_.data());
    out = col_scalings().cwiseProduct(transposed_.expand(compressed, u_));
  }

 protected:
  [[nodiscard]] const FactoredMatrix& matrix() const { return matrix_; }
  /// K v of the last sweep.
  [[nodiscard]] const Eigen::VectorXd& row_sums() const { return row_sums_; }

 private:
  FactoredMatrix matrix_;
  FactoredMatrix transposed_;
  Eigen::VectorXd row_sums_;
  Eigen::MatrixXd u_;
  Eigen::MatrixXd v_;
};

}  // namespace ot::detail
