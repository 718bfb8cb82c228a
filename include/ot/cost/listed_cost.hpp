// The bound form of a cost that lists its allowed pairs. Time and memory follow their number.
#pragma once

#include <memory>
#include <ot/core/group.hpp>
#include <ot/cost/bound_cost.hpp>

namespace ot::detail {

/// The allowed pairs, by row and again by column.
class ListedCost {
 public:
  /// Row i holds pairs[starts[i]] up to pairs[starts[i + 1]], by ascending column.
  struct Rows {
    IndexList starts;
    Pairs pairs;
  };

  /// The pairs are finite and distinct, in any order.
  ListedCost(Index rows, Index cols, const Pairs& pairs)
      : by_row_(std::make_shared<const Rows>(flipped(flipped(pairs, cols).pairs, rows))),
        by_col_(std::make_shared<const Rows>(flipped(by_row_->pairs, cols))) {}

  [[nodiscard]] Index rows() const { return by_row_->starts.size() - 1; }
  [[nodiscard]] Index cols() const { return by_col_->starts.size() - 1; }
  [[nodiscard]] const Pairs& pairs() const { return by_row_->pairs; }
  /// Where row i lies in pairs().
  [[nodiscard]] Range row(Index i) const { return {by_row_->starts[i], by_row_->starts[i + 1]}; }
  [[nodiscard]] static bool reads_by_row() { return true; }
  [[nodiscard]] static bool may_forbid() { return true; }

  double operator()(Index i, Index j) const {
    double value = 0;
    tile({i, i + 1}, {j, j + 1}, &value, 1);
    return value;
  }

  void tile(Range rows, Range cols, double* out, Index stride) const {
    for (Index i = rows.begin; i < rows.end; ++i, out += stride) {
      std::fill_n(out, cols.size(), infinity);
      const Pair* end = pairs().data() + row(i).end;
      const Pair* pair = std::partition_point(pairs().data() + row(i).begin, end,
                                              [&](const Pair& other) { return other.col < cols.begin; });
      for (; pair != end && pair->col < cols.end; ++pair) out[pair->col - cols.begin] = pair->cost;
    }
  }

  [[nodiscard]] ListedCost transposed() const {
    ListedCost result = *this;
    std::swap(result.by_row_, result.by_col_);
    return result;
  }

  /// The columns must be distinct.
  [[nodiscard]] ListedCost subset(const IndexList& rows, const IndexList& cols) const {
    IndexList place(this->cols(), -1);
    for (Index c = 0; c < cols.size(); ++c) place[cols[c]] = c;
    Pairs kept;
    for (Index r = 0; r < rows.size(); ++r) {
      for (Index k = row(rows[r]).begin; k < row(rows[r]).end; ++k) {
        if (place[pairs()[k].col] >= 0) kept.push_back(pair_at(r, place[pairs()[k].col], pairs()[k].cost));
      }
    }
    return {rows.size(), cols.size(), kept};
  }

 private:
  /// The transpose; each of its rows keeps the order that the pairs had.
  static Rows flipped(const Pairs& pairs, Index cols) {
    Rows result;
    group_by(pairs, cols, [](const Pair& pair) { return pair.col; }, result.pairs, result.starts);
    for (Pair& pair : result.pairs) std::swap(pair.row, pair.col);
    return result;
  }

  std::shared_ptr<const Rows> by_row_;
  std::shared_ptr<const Rows> by_col_;
};

}  // namespace ot::detail
