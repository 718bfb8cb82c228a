// One tall, thin factor of a kernel, in float or double and in either storage order. It is read in blocks of rows that
// stay in cache, so a product with it and one with its transpose share a single pass over memory.
#pragma once

#include <ot/core/error.hpp>
#include <ot/core/parallel.hpp>
#include <ot/core/scratch.hpp>
#include <ot/core/shared_matrix.hpp>
#include <ot/core/simd.hpp>
#include <variant>

namespace ot::detail {

inline IndexList indices_of(Range range) {
  IndexList indices = all_indices(range.size());
  for (Index& index : indices) index += range.begin;
  return indices;
}

/// `count` runs of `length` numbers, `step` apart. Arithmetic on them is in double.
template <Real T>
struct Lines {
  const T* data;
  Index count;
  Index length;
  Index step;

  /// out += Σₗ weightₗ · lineₗ.
  void combine(const double* weights, double* out) const {
    Index l = 0;
    for (; l + 5 <= count; l += 5) combine_some<5>(data + l * step, weights + l, out);
    for (; l < count; ++l) combine_some<1>(data + l * step, weights + l, out);
  }

  /// outₗ += ⟨lineₗ, x⟩.
  void project(const double* x, double* out) const {
    Index l = 0;
    for (; l + 5 <= count; l += 5) project_some<5>(data + l * step, x, out + l);
    for (; l < count; ++l) project_some<1>(data + l * step, x, out + l);
  }

  template <Index Count>
  void combine_some(const T* first, const double* weights, double* out) const {
    double held[Count];
    std::copy_n(weights, Count, held);
    const Index end = length;
    const Index apart = step;
    Index k = 0;
    for (; k + simd::lanes<double> <= end; k += simd::lanes<double>) {
      simd::Doubles sum = simd::load(out + k);
#pragma GCC unroll 5
      for (Index l = 0; l < Count; ++l) sum += held[l] * simd::load_doubles(first + l * apart + k);
      simd::store(out + k, sum);
    }
    for (; k < end; ++k) {
      for (Index l = 0; l < Count; ++l) out[k] += held[l] * first[l * apart + k];
    }
  }

  template <Index Count>
  void project_some(const T* first, const double* x, double* out) const {
    simd::Doubles sums[Count]{};
    Index k = 0;
    for (; k + simd::lanes<double> <= length; k += simd::lanes<double>) {
#pragma GCC unroll 5
      for (Index l = 0; l < Count; ++l) sums[l] += simd::load(x + k) * simd::load_doubles(first + l * step + k);
    }
#pragma GCC unroll 5
    for (Index l = 0; l < Count; ++l) {
      double sum = simd::sum(sums[l]);
      for (Index rest = k; rest < length; ++rest) sum += x[rest] * first[l * step + rest];
      out[l] += sum;
    }
  }
};

class Factor {
 public:
  static constexpr Index block = 512;

  /// Shares the matrix, unless neither its rows nor its columns are contiguous.
  template <Real T>
  explicit Factor(const SharedMatrix<T>& matrix) : rows_(matrix.rows()), rank_(matrix.cols()) {
    const bool contiguous = matrix.row_step() == 1 || matrix.col_step() == 1;
    const auto kept = std::make_shared<const SharedMatrix<T>>(contiguous ? matrix : SharedMatrix<T>(matrix.map()));
    data_ = &(*kept)(0, 0);
    row_step_ = kept->row_step();
    col_step_ = kept->col_step();
    block_step_ = block * row_step_;
    owner_ = kept;
  }

  /// fill(rows, out) writes entry (rows.begin + r, k) to out[k · block + r], in about `entry_work` nanoseconds.
  template <std::invocable<Range, double*> Fill>
  Factor(Index rows, Index rank, double entry_work, const Fill& fill)
      : rows_(rows), rank_(rank), col_step_(block), block_step_(block * rank) {
    require_fits("the kernel's factor", round_up(rows, block), rank, sizeof(double), "lower .rank");
    const auto values = std::make_shared<Scratch<double>>(round_up(rows, block) * rank);
    parallel_ranges(rows, 16 * block, entry_work * static_cast<double>(rank), [&](Range run) {
      for_blocks(run, [&](Range range) { fill(range, values->data() + range.begin * rank); });
    });
    data_ = std::as_const(*values).data();
    owner_ = values;
  }

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index rank() const { return rank_; }

  /// out += F t on one block; `out` starts at its first row.
  void add_product(Range rows, const double* t, double* out) const {
    with_lines(rows, [&](const auto& lines) { row_step_ == 1 ? lines.combine(t, out) : lines.project(t, out); });
  }

  /// t += Fᵀ u on one block; `u` starts at its first row.
  void add_transposed(Range rows, const double* u, double* t) const {
    with_lines(rows, [&](const auto& lines) { row_step_ == 1 ? lines.project(u, t) : lines.combine(u, t); });
  }

  /// Calls body(rows, sums) for every block, and returns the total of the `rank` × `cols` sums, added in a fixed order.
  template <std::invocable<Range, Eigen::MatrixXd&> Body>
  Eigen::MatrixXd reduce(Index cols, const Body& body) const {
    const double row_work = 0.2 * static_cast<double>(rank_ * std::max<Index>(cols, 1));
    const auto parts = parallel_map(rows_, round_up(divide_up(rows_, 32), block), row_work, [&](Range run) {
      Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(rank_, cols);
      for_blocks(run, [&](Range rows) { body(rows, sums); });
      return sums;
    });
    Eigen::MatrixXd total = parts[0];
    for (Index part = 1; part < parts.size(); ++part) total += parts[part];
    return total;
  }

  [[nodiscard]] RowMatrix<double> gather(const IndexList& rows) const {
    RowMatrix<double> picked(rows.size(), rank_);
    std::visit(
        [&](const auto* data) {
          for (Index r = 0; r < rows.size(); ++r) {
            const auto* row = data + rows[r] / block * block_step_ + rows[r] % block * row_step_;
            for (Index k = 0; k < rank_; ++k) picked(r, k) = row[k * col_step_];
          }
        },
        data_);
    return picked;
  }

 private:
  template <std::invocable<Range> Body>
  static void for_blocks(Range run, const Body& body) {
    for (Index first = run.begin; first < run.end; first += block) body(Range{first, std::min(run.end, first + block)});
  }

  template <class Use>
  void with_lines(Range rows, const Use& use) const {
    std::visit(
        [&]<Real T>(const T* data) {
          const T* first = data + rows.begin / block * block_step_;
          use(row_step_ == 1 ? Lines<T>{first, rank_, rows.size(), col_step_}
                             : Lines<T>{first, rows.size(), rank_, row_step_});
        },
        data_);
  }

  std::shared_ptr<const void> owner_;
  std::variant<const double*, const float*> data_;
  Index rows_;
  Index rank_;
  Index row_step_ = 1;
  Index col_step_ = 1;
  Index block_step_ = 0;
};

}  // namespace ot::detail
