// A bound cost made from nothing but a function (i, j) → cost. The function is hidden behind one indirect call per
// tile, so all such costs share one instantiation of each solver.
#pragma once

#include <functional>
#include <memory>
#include <ot/cost/bound_cost.hpp>
#include <span>

namespace ot::detail {

class EntryCost {
 public:
  /// `by_row` says whether the function is faster along a row than down a column.
  template <CostEntries Entries>
  EntryCost(Entries entries, IndexList rows, IndexList cols, bool by_row = true)
      : fill_(std::make_shared<const Fill>([entries = std::move(entries), by_row](const Block& block) {
          const auto write = [&](std::size_t r, std::size_t c) {
            const auto value = static_cast<double>(entries(block.rows[r], block.cols[c]));
            require_valid_cost("the cost function", block.rows[r], block.cols[c], value);
            block.out[r * block.row_step + c * block.col_step] = value;
          };
          const std::size_t outer = by_row ? block.rows.size() : block.cols.size();
          const std::size_t inner = by_row ? block.cols.size() : block.rows.size();
          for (std::size_t p = 0; p < outer; ++p) {
            for (std::size_t q = 0; q < inner; ++q) by_row ? write(p, q) : write(q, p);
          }
        })),
        rows_(std::make_shared<const IndexList>(std::move(rows))),
        cols_(std::make_shared<const IndexList>(std::move(cols))),
        by_row_(by_row) {}

  [[nodiscard]] Index rows() const { return rows_->size(); }
  [[nodiscard]] Index cols() const { return cols_->size(); }
  [[nodiscard]] bool reads_by_row() const { return by_row_ != swapped_; }
  [[nodiscard]] static bool may_forbid() { return true; }

  double operator()(Index i, Index j) const {
    double value = 0;
    tile({i, i + 1}, {j, j + 1}, &value, 1);
    return value;
  }

  void tile(Range rows, Range cols, double* out, Index stride) const {
    const List row_list(rows_->data() + rows.begin, rows_->data() + rows.end);
    const List col_list(cols_->data() + cols.begin, cols_->data() + cols.end);
    const auto step = static_cast<std::size_t>(stride);
    (*fill_)(swapped_ ? Block{col_list, row_list, out, 1, step} : Block{row_list, col_list, out, step, 1});
  }

  [[nodiscard]] EntryCost transposed() const {
    EntryCost result = *this;
    std::swap(result.rows_, result.cols_);
    result.swapped_ = !swapped_;
    return result;
  }

  [[nodiscard]] EntryCost subset(const IndexList& rows, const IndexList& cols) const {
    EntryCost result = *this;
    result.rows_ = std::make_shared<const IndexList>(gather(*rows_, rows));
    result.cols_ = std::make_shared<const IndexList>(gather(*cols_, cols));
    return result;
  }

 private:
  using List = std::span<const Index>;
  struct Block {
    List rows;
    List cols;
    double* out;
    std::size_t row_step;
    std::size_t col_step;
  };
  using Fill = std::function<void(const Block&)>;

  std::shared_ptr<const Fill> fill_;
  std::shared_ptr<const IndexList> rows_;
  std::shared_ptr<const IndexList> cols_;
  bool by_row_;
  bool swapped_ = false;
};

}  // namespace ot::detail
