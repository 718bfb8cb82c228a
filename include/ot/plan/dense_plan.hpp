// A plan stored as a full matrix.
#pragma once

#include <ot/core/parallel.hpp>
#include <ot/core/shared_matrix.hpp>
#include <ot/plan/plan.hpp>

namespace ot {

template <Real T>
class DensePlan : public detail::PlanInterface<DensePlan<T>, T> {
 public:
  template <MatrixInput X>
  explicit DensePlan(X&& matrix) : values_(std::forward<X>(matrix)) {
    detail::require_finite("DensePlan: matrix", values_.map());
  }

  [[nodiscard]] Index rows() const { return values_.rows(); }
  [[nodiscard]] Index cols() const { return values_.cols(); }
  [[nodiscard]] MatrixMap<T> matrix() const { return values_.map(); }

  /// Calls visit(i, j, mass) for each entry that is not zero.
  template <std::invocable<Index, Index, double> Visit>
  void for_each(const Visit& visit) const {
    const bool by_row = values_.col_step() < values_.row_step();
    const SharedMatrix<T> lines = by_row ? values_ : values_.transposed();
    for (Index p = 0; p < lines.rows(); ++p) {
      for (Index q = 0; q < lines.cols(); ++q) {
        if (lines(p, q) != 0) visit(by_row ? p : q, by_row ? q : p, static_cast<double>(lines(p, q)));
      }
    }
  }

  [[nodiscard]] Eigen::MatrixXd multiply(const Eigen::MatrixXd& values, detail::Orientation orientation) const {
    const SharedMatrix<T> plan = orientation == detail::Orientation::plain ? values_ : values_.transposed();
    Eigen::MatrixXd product(plan.rows(), values.cols());
    // Eigen leaves matrix-vector products on one thread, so fixed strips give the same bits on any number.
    detail::parallel_ranges(plan.rows(), 16, static_cast<double>(values.size()), [&](Range rows) {
      const Eigen::MatrixXd strip = plan.map().middleRows(rows.begin, rows.size()).template cast<double>();
      for (Index c = 0; c < values.cols(); ++c) {
        product.col(c).segment(rows.begin, rows.size()).noalias() = strip * values.col(c);
      }
    });
    return product;
  }

  void fill(Matrix<T>& matrix) const { matrix = values_.map(); }

 private:
  SharedMatrix<T> values_;
};

template <MatrixInput X>
DensePlan(X&&) -> DensePlan<RealOf<X>>;

}  // namespace ot
