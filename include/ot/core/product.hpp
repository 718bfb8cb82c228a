// Matrix products whose bits depend neither on the thread count nor on the alignment or the layout of their operands.
#pragma once

#include <ot/core/parallel.hpp>
#include <ot/core/scratch.hpp>
#include <ot/core/shared_matrix.hpp>
#include <ot/core/simd_network.hpp>

namespace ot::detail {

/// A few consecutive rows of a matrix, copied so that each column is a whole number of packs.
template <Real T>
class RowTile {
 public:
  static constexpr Index packs = simd::register_bytes == 64 ? 4 : 3;
  static constexpr Index height = packs * simd::lanes<T>;

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  [[nodiscard]] T* column(Index k) { return values_.data() + k * height; }
  [[nodiscard]] const T* column(Index k) const { return values_.data() + k * height; }

  /// Leaves the contents to the caller, who must fill whole columns.
  void reshape(Index rows, Index cols) {
    values_.reserve(height * cols);
    rows_ = rows;
    cols_ = cols;
  }

  /// Copies up to `height` rows from row `first` on, less `centre` if that is given.
  void load(const SharedMatrix<T>& matrix, Index first, const T* centre = nullptr) {
    reshape(std::min(height, matrix.rows() - first), matrix.cols());
    Index k = 0;
    if (rows_ == height && matrix.col_step() == 1) {
      for (; k + width <= cols_; k += width) load_transposed(matrix, first, k);
    }
    for (; k < cols_; ++k) {
      T* to = column(k);
      if (rows_ == height && matrix.row_step() == 1) {
        std::memcpy(to, &matrix(first, k), height * sizeof(T));
      } else {
        std::fill_n(to, height, T{0});
        for (Index r = 0; r < rows_; ++r) to[r] = matrix(first + r, k);
      }
    }
    for (k = 0; centre != nullptr && k < cols_; ++k) {
      for (Index r = 0; r < height; r += width) simd::store(column(k) + r, simd::load(column(k) + r) - centre[k]);
    }
  }

  /// Writes column c of this tile times `right` to out + (c − cols.begin) · stride, for each c in `cols`.
  void multiply(const SharedMatrix<T>& right, Range cols, T* out, Index stride) const {
    Index c = cols.begin;
    for (; c + 4 <= cols.end; c += 4) multiply_strip<4>(right, c, out + (c - cols.begin) * stride, stride);
    for (; c < cols.end; ++c) multiply_strip<1>(right, c, out + (c - cols.begin) * stride, stride);
  }

 private:
  static constexpr Index width = simd::lanes<T>;

  void load_transposed(const SharedMatrix<T>& matrix, Index first, Index k) {
    for (Index r = 0; r < height; r += width) {
      simd::Pack<T> square[width];
#pragma GCC unroll 16
      for (Index lane = 0; lane < width; ++lane) square[lane] = simd::load(&matrix(first + r + lane, k));
      simd::transpose(square);
#pragma GCC unroll 16
      for (Index lane = 0; lane < width; ++lane) simd::store(column(k + lane) + r, square[lane]);
    }
  }

  template <int Breadth>
  void multiply_strip(const SharedMatrix<T>& right, Index first, T* out, Index stride) const {
    simd::Pack<T> sums[Breadth][packs]{};
    for (Index k = 0; k < cols_; ++k) {
#pragma GCC unroll 4
      for (Index c = 0; c < Breadth; ++c) {
        const T factor = right(k, first + c);
#pragma GCC unroll 4
        for (Index p = 0; p < packs; ++p) sums[c][p] += factor * simd::load(column(k) + p * width);
      }
    }
    const auto bytes = static_cast<std::size_t>(rows_) * sizeof(T);
#pragma GCC unroll 4
    for (Index c = 0; c < Breadth; ++c) {
      T partial[height];
      T* to = rows_ == height ? out + c * stride : partial;
#pragma GCC unroll 4
      for (Index p = 0; p < packs; ++p) simd::store(to + p * width, sums[c][p]);
      if (rows_ < height) std::memcpy(out + c * stride, partial, bytes);
    }
  }

  Scratch<T> values_;
  Index rows_ = 0;
  Index cols_ = 0;
};

/// (left − 1 centreᵀ) · right, where the centre may be left out.
template <Real T>
Matrix<T> product(const SharedMatrix<T>& left, const SharedMatrix<T>& right, const T* centre = nullptr) {
  Matrix<T> result(left.rows(), right.cols());
  if (left.cols() == 0 || result.size() == 0) return result.setZero();
  PerWorker<RowTile<T>> tiles(worker_count());
  const double work = 0.03 * static_cast<double>(result.size()) * static_cast<double>(left.cols());
  parallel_for(divide_up(left.rows(), RowTile<T>::height), work, [&](Index task, Index worker) {
    const Index first = task * RowTile<T>::height;
    tiles[worker].load(left, first, centre);
    tiles[worker].multiply(right, {0, right.cols()}, &result(first, 0), result.rows());
  });
  return result;
}

/// A B.
template <Real T>
Matrix<T> times(const Matrix<T>& A, const Matrix<T>& B) {
  return product(view(A), view(B));
}

/// Aᵀ B.
template <Real T>
Matrix<T> transpose_times(const Matrix<T>& A, const Matrix<T>& B) {
  return product(view(A).transposed(), view(B));
}

/// A Bᵀ.
template <Real T>
Matrix<T> times_transpose(const Matrix<T>& A, const Matrix<T>& B) {
  return product(view(A), view(B).transposed());
}

}  // namespace ot::detail
