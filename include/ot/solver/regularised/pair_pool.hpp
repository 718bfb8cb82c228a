// The pairs that a quadratically regularised plan may use: a list by row that only grows, with an index by column.
#pragma once

#include <ot/core/group.hpp>
#include <span>

namespace ot::detail {

struct PoolPair {
  std::int32_t row = 0;
  std::int32_t col = 0;
  double cost = 0;
  double held = 0;  ///< Under a limit on the entries, the mass on its ramp at a slack of 0.
};

/// Its nodes are the rows and then the columns, and a vector over them holds f and then g.
class PairPool {
 public:
  PairPool(Index rows, Index cols) : rows_(rows), cols_(cols) {}

  Buffer<PoolPair> pairs;

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  [[nodiscard]] Index nodes() const { return rows_ + cols_; }

  /// The places in `pairs` of the pairs of a column.
  [[nodiscard]] std::span<const Index> column(Index j) const {
    return {by_col_.data() + col_starts_[j], by_col_.data() + col_starts_[j + 1]};
  }
  [[nodiscard]] Range row(Index i) const { return {row_starts_[i], row_starts_[i + 1]}; }

  [[nodiscard]] double slack(const PoolPair& pair, const Eigen::VectorXd& potentials) const {
    return potentials[pair.row] + potentials[rows_ + pair.col] - pair.cost;
  }

  /// A pair that is there already stays as it is.
  void add(const Buffer<PoolPair>& more) {
    const auto col_of = [](const PoolPair& pair) { return pair.col; };
    const auto row_of = [](const PoolPair& pair) { return pair.row; };
    pairs.append(more);
    Buffer<PoolPair> sorted;
    group_by(pairs, cols_, col_of, sorted, col_starts_);
    const auto same = [](const PoolPair& p, const PoolPair& q) { return p.row == q.row && p.col == q.col; };
    group_by(sorted, rows_, row_of, pairs, row_starts_);
    pairs.erase(std::unique(pairs.begin(), pairs.end(), same), pairs.end());
    for (Index i = 0; i <= rows_; ++i) row_starts_[i] = std::ranges::lower_bound(pairs, i, {}, row_of) - pairs.begin();
    group_by(all_indices(pairs.size()), cols_, [&](Index k) { return pairs[k].col; }, by_col_, col_starts_);
  }

 private:
  Index rows_;
  Index cols_;
  IndexList row_starts_;
  IndexList col_starts_;
  IndexList by_col_;
};

}  // namespace ot::detail
