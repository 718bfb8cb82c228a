// An immutable matrix that is cheap to copy. It owns its numbers, or borrows them through ot::view.
#pragma once

#include <memory>
#include <ot/core/scratch.hpp>
#include <utility>

namespace ot {

/// A read-only matrix in any memory layout.
template <Real T>
using MatrixMap = Eigen::Map<const Matrix<T>, Eigen::Unaligned, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

template <Real T>
class SharedMatrix {
 public:
  using Scalar = T;

  /// Copies any dense expression, keeping its storage order; a temporary matrix is moved instead.
  template <DenseExpression X>
  SharedMatrix(X&& values) {
    using Given = std::remove_cvref_t<X>;
    if constexpr (std::same_as<X, Matrix<T>> || std::same_as<X, RowMatrix<T>> || std::same_as<X, Vector<T>>) {
      own(std::make_shared<const Given>(std::forward<X>(values)));
    } else {
      using Owned = std::conditional_t<Given::IsRowMajor, RowMatrix<T>, Matrix<T>>;
      const auto copy = std::make_shared<Owned>(values.rows(), values.cols());
      detail::prefer_huge_pages(copy->data(), copy->size());
      *copy = values.derived().matrix().template cast<T>();
      own(std::shared_ptr<const Owned>(copy));
    }
  }

  template <Real Other>
  explicit SharedMatrix(const SharedMatrix<Other>& other) : SharedMatrix(other.map()) {}

  /// Borrows: entry (i, j) is data[i · row_step + j · col_step].
  SharedMatrix(const T* data, Index rows, Index cols, Index row_step, Index col_step)
      : data_(data), rows_(rows), cols_(cols), row_step_(row_step), col_step_(col_step) {}

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  [[nodiscard]] Index row_step() const { return row_step_; }
  [[nodiscard]] Index col_step() const { return col_step_; }
  [[nodiscard]] const T& operator()(Index i, Index j) const { return data_[i * row_step_ + j * col_step_]; }
  [[nodiscard]] MatrixMap<T> map() const { return {data_, rows_, cols_, {col_step_, row_step_}}; }

  [[nodiscard]] SharedMatrix transposed() const {
    SharedMatrix result = *this;
    std::swap(result.rows_, result.cols_);
    std::swap(result.row_step_, result.col_step_);
    return result;
  }

 private:
  template <class Owned>
  void own(std::shared_ptr<const Owned> owned) {
    *this = {owned->data(), owned->rows(), owned->cols(), owned->rowStride(), owned->colStride()};
    owner_ = std::move(owned);
  }

  std::shared_ptr<const void> owner_;
  const T* data_ = nullptr;
  Index rows_ = 0;
  Index cols_ = 0;
  Index row_step_ = 0;
  Index col_step_ = 0;
};

/// What measures and costs are built from: an Eigen expression, or ot::view of one.
template <class X>
concept MatrixInput = DenseExpression<X> || std::same_as<std::remove_cvref_t<X>, SharedMatrix<RealOf<X>>>;

/// Passes a matrix, map or block without copying it. The caller keeps it alive for as long as anything built from it.
/// Integers and unevaluated expressions have no floating-point storage to borrow, and are copied.
template <DenseExpression X>
SharedMatrix<RealOf<X>> view(X&& values) {
  using Given = std::remove_cvref_t<X>;
  constexpr bool expiring = !std::is_reference_v<X> && std::is_base_of_v<Eigen::PlainObjectBase<Given>, Given>;
  constexpr bool stored_in_memory =
      (Given::Flags & Eigen::DirectAccessBit) != 0 && requires { values.derived().data(); };
  if constexpr (Real<typename Given::Scalar> && stored_in_memory && !expiring) {
    const auto& stored = values.derived();
    return {stored.data(), stored.rows(), stored.cols(), stored.rowStride(), stored.colStride()};
  } else {
    return {std::forward<X>(values)};
  }
}

}  // namespace ot
