// A cost given as a matrix, in either storage order. An entry of +inf forbids its pair.
#pragma once

#include <atomic>
#include <ot/core/parallel.hpp>
#include <ot/core/simd.hpp>
#include <ot/cost/entry_cost.hpp>
#include <ot/measure/weights.hpp>

namespace ot {
namespace detail {

template <Real T>
class MatrixCost {
 public:
  /// Reads the matrix once, to reject NaN and −inf.
  explicit MatrixCost(SharedMatrix<T> values) : values_(std::move(values)) {
    const SharedMatrix<T> lines = reads_by_row() ? values_ : values_.transposed();
    std::atomic<bool> found_infinite = false;
    parallel_ranges(lines.rows(), 64, 0.2 * static_cast<double>(lines.cols()), [&](Range range) {
      if (all_finite(lines, range)) return;
      found_infinite = true;
      for (Index p = range.begin; p < range.end; ++p) {
        for (Index q = 0; q < lines.cols(); ++q) {
          require_valid_cost("DenseCost", reads_by_row() ? p : q, reads_by_row() ? q : p, lines(p, q));
        }
      }
    });
    may_forbid_ = found_infinite;
  }

  [[nodiscard]] Index rows() const { return values_.rows(); }
  [[nodiscard]] Index cols() const { return values_.cols(); }
  [[nodiscard]] const SharedMatrix<T>& values() const { return values_; }
  [[nodiscard]] bool reads_by_row() const { return values_.col_step() <= values_.row_step(); }
  [[nodiscard]] bool may_forbid() const { return may_forbid_; }

  double operator()(Index i, Index j) const { return values_(i, j); }

  void tile(Range rows, Range cols, double* out, Index stride) const {
    constexpr Index width = simd::lanes<double>;
    const Index step = values_.col_step();
    // Against the storage order, narrow strips keep the cache lines of a column in use from row to row.
    const Index strip = step == 1 ? cols.size() : 8;
    for (Index first = 0; first < cols.size(); first += strip) {
      const Index count = std::min(strip, cols.size() - first);
      for (Index i = rows.begin; i < rows.end; ++i) {
        const T* from = &values_(i, cols.begin + first);
        double* to = out + (i - rows.begin) * stride + first;
        Index c = 0;
        for (; step == 1 && c + width <= count; c += width) simd::store(to + c, simd::load_doubles(from + c));
        for (; c < count; ++c) to[c] = from[c * step];
      }
    }
  }

  [[nodiscard]] MatrixCost transposed() const {
    MatrixCost result = *this;
    result.values_ = values_.transposed();
    return result;
  }

  [[nodiscard]] EntryCost subset(const IndexList& rows, const IndexList& cols) const {
    return {values_, rows, cols, reads_by_row()};
  }

 private:
  /// Zero times a finite number is zero, and anything else makes the sum NaN.
  static bool all_finite(const SharedMatrix<T>& lines, Range range) {
    simd::Pack<T> zeros{};
    for (Index p = range.begin; p < range.end; ++p) {
      simd::Pack<T> line{};
      if (lines.col_step() == 1) {
        for (Index q = 0; q < lines.cols(); q += simd::lanes<T>) {
          line += T{0} * simd::load_first(&lines(p, q), lines.cols() - q, T{0});
        }
      } else {
        for (Index q = 0; q < lines.cols(); ++q) line += T{0} * lines(p, q);
      }
      zeros += line;
    }
    return simd::sum(zeros) == 0;
  }

  SharedMatrix<T> values_;
  bool may_forbid_ = false;
};

}  // namespace detail

template <Real T>
class DenseCost {
 public:
  using Scalar = T;

  template <MatrixInput X>
  explicit DenseCost(X&& matrix) : values_(std::forward<X>(matrix)) {}

  [[nodiscard]] MatrixMap<T> matrix() const { return values_.map(); }

  template <DiscreteMeasure Mu, DiscreteMeasure Nu>
  [[nodiscard]] detail::MatrixCost<T> bind(const Mu& mu, const Nu& nu) const {
    detail::require_cost_shape("DenseCost", values_.rows(), values_.cols(), mu.size(), nu.size());
    return detail::MatrixCost<T>(values_);
  }

 private:
  SharedMatrix<T> values_;
};

template <MatrixInput X>
DenseCost(X&&) -> DenseCost<RealOf<X>>;

}  // namespace ot
