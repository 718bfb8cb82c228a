// The entropic plan Pᵢⱼ = aᵢ bⱼ exp((fᵢ + gⱼ − Cᵢⱼ)/ε), over any kernel. It holds no n×m array.
#pragma once

#include <memory>
#include <ot/core/parallel.hpp>
#include <ot/kernel/coupling.hpp>
#include <ot/plan/plan.hpp>

namespace ot {

template <Real T>
class ScaledPlan : public detail::PlanInterface<ScaledPlan<T>, T> {
 public:
  /// `columns` gives tiles of Pᵀ in the caller's order. It may be empty; it only makes dense() faster.
  ScaledPlan(std::shared_ptr<const detail::Coupling> coupling, detail::Layout layout = {},
             detail::TileFunction columns = {})
      : data_(std::make_shared<const Data>(Data{std::move(coupling), std::move(layout), std::move(columns)})) {}

  [[nodiscard]] Index rows() const { return data_->layout.transposed ? coupling().cols() : coupling().rows(); }
  [[nodiscard]] Index cols() const { return data_->layout.transposed ? coupling().rows() : coupling().cols(); }

  /// Calls visit(i, j, mass) for each entry that is not negligible.
  template <std::invocable<Index, Index, double> Visit>
  void for_each(const Visit& visit) const {
    const detail::Layout& layout = data_->layout;
    coupling().for_each([&](Index row, Index col, double mass) {
      const Index i = layout.rows.empty() ? row : layout.rows[row];
      const Index j = layout.cols.empty() ? col : layout.cols[col];
      visit(layout.transposed ? j : i, layout.transposed ? i : j, mass);
    });
  }

  [[nodiscard]] Eigen::MatrixXd multiply(const Eigen::MatrixXd& values, detail::Orientation orientation) const {
    using enum detail::Orientation;
    const detail::Layout& layout = data_->layout;
    const bool by_rows = (orientation == plain) != layout.transposed;
    const Eigen::MatrixXd product = coupling().multiply(
        detail::to_kernel_order(values, by_rows ? layout.cols : layout.rows), by_rows ? plain : transposed);
    return detail::to_caller_order(product, by_rows ? layout.rows : layout.cols);
  }

  void fill(Matrix<T>& matrix) const {
    if (!data_->columns) {
      matrix.setZero();
      return for_each([&](Index i, Index j, double mass) { matrix(i, j) = static_cast<T>(mass); });
    }
    detail::parallel_ranges(cols(), 8, static_cast<double>(rows()), [&](Range columns) {
      Eigen::MatrixXd strip(rows(), columns.size());
      data_->columns(columns, {0, rows()}, strip.data(), rows());
      matrix.middleCols(columns.begin, columns.size()) = strip.cast<T>();
    });
  }

 private:
  struct Data {
    std::shared_ptr<const detail::Coupling> coupling;
    detail::Layout layout;
    detail::TileFunction columns;
  };

  [[nodiscard]] const detail::Coupling& coupling() const { return *data_->coupling; }

  std::shared_ptr<const Data> data_;
};

}  // namespace ot
