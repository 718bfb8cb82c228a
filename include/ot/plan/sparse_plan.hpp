// A plan stored as the list of its non-zero entries. An exact plan has fewer than n + m of them.
#pragma once

#include <Eigen/SparseCore>
#include <ot/plan/plan.hpp>

namespace ot {

/// One entry of a plan. The mass is a double for float plans too.
struct Flow {
  std::int32_t row = 0;
  std::int32_t col = 0;
  double mass = 0;

  bool operator==(const Flow&) const = default;
};

namespace detail {

using Flows = Buffer<Flow>;

inline Flow flow_at(Index row, Index col, double mass) {
  return {static_cast<std::int32_t>(row), static_cast<std::int32_t>(col), mass};
}

}  // namespace detail

template <Real T>
class SparsePlan : public detail::PlanInterface<SparsePlan<T>, T> {
 public:
  SparsePlan() = default;

  /// The entries must be distinct and within the shape; their order is kept.
  SparsePlan(Index rows, Index cols, detail::Flows entries) : rows_(rows), cols_(cols), entries_(std::move(entries)) {}

  template <class S>
  explicit SparsePlan(const Eigen::SparseMatrixBase<S>& matrix) : rows_(matrix.rows()), cols_(matrix.cols()) {
    const Eigen::SparseMatrix<double, Eigen::RowMajor> by_row = matrix.template cast<double>();
    for (Index i = 0; i < rows_; ++i) {
      for (Eigen::InnerIterator entry(by_row, i); entry; ++entry) {
        detail::require(std::isfinite(entry.value()), "SparsePlan: matrix(", i, ", ", entry.col(), ") is ",
                        entry.value(), ": entries must be finite");
        if (entry.value() != 0) entries_.push_back(detail::flow_at(i, entry.col(), entry.value()));
      }
    }
  }

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  [[nodiscard]] const detail::Flows& entries() const { return entries_; }

  /// Calls visit(i, j, mass) for each entry.
  template <std::invocable<Index, Index, double> Visit>
  void for_each(const Visit& visit) const {
    for (const Flow& flow : entries_) visit(Index{flow.row}, Index{flow.col}, flow.mass);
  }

  [[nodiscard]] Eigen::SparseMatrix<T> sparse() const {
    std::vector<Eigen::Triplet<T>> triplets;
    for (const Flow& flow : entries_) triplets.emplace_back(flow.row, flow.col, static_cast<T>(flow.mass));
    Eigen::SparseMatrix<T> matrix(rows_, cols_);
    matrix.setFromTriplets(triplets.begin(), triplets.end());
    return matrix;
  }

  /// For each row, the one column that it sends mass to, or −1 if it sends none. Between equally many points of
  /// equal weight, an exact plan gives a permutation. Throws InvalidInput if a row splits its mass.
  [[nodiscard]] Eigen::VectorXi assignment() const {
    Eigen::VectorXi targets = Eigen::VectorXi::Constant(rows_, -1);
    for (const Flow& flow : entries_) {
      detail::require(targets[flow.row] < 0, "assignment(): row ", flow.row, " splits its mass between columns ",
                      targets[flow.row], " and ", flow.col, ": a permutation needs equal sizes and uniform weights");
      targets[flow.row] = flow.col;
    }
    return targets;
  }

  [[nodiscard]] Eigen::MatrixXd multiply(const Eigen::MatrixXd& values, detail::Orientation orientation) const {
    const bool plain = orientation == detail::Orientation::plain;
    Eigen::MatrixXd product = Eigen::MatrixXd::Zero(plain ? rows_ : cols_, values.cols());
    for (Index c = 0; c < values.cols(); ++c) {
      for (const Flow& flow : entries_) {
        product(plain ? flow.row : flow.col, c) += flow.mass * values(plain ? flow.col : flow.row, c);
      }
    }
    return product;
  }

  void fill(Matrix<T>& matrix) const {
    matrix.setZero();
    for (const Flow& flow : entries_) matrix(flow.row, flow.col) = static_cast<T>(flow.mass);
  }

  /// Hands over the storage, for a solver that reuses it.
  detail::Flows release() && { return std::move(entries_); }

 private:
  Index rows_ = 0;
  Index cols_ = 0;
  detail::Flows entries_;
};

template <class S>
SparsePlan(const Eigen::SparseMatrixBase<S>&) -> SparsePlan<RealOf<S>>;

}  // namespace ot
