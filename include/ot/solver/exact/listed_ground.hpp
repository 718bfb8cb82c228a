// The ground of a cost that lists its pairs. Hop counts from a few landmarks stand in for coordinates, and a coarser
// point has the pairs of both its parts.
#pragma once

#include <ot/cost/kd_order.hpp>
#include <ot/cost/pricing/listed_pricing.hpp>
#include <ot/solver/exact/level.hpp>

namespace ot::detail {

/// Joins rows 2k and 2k + 1; where both have a pair, its cost is their mean by `shares`.
inline ListedCost join_rows(const ListedCost& cost, const Buffer<double>& shares) {
  const Pairs& pairs = cost.pairs();
  Pairs joined;
  for (Index k = 0; k < shares.size(); ++k) {
    Range first = cost.row(2 * k);
    Range second = 2 * k + 1 < cost.rows() ? cost.row(2 * k + 1) : Range{};
    const auto next_col = [&](Range row) { return row.size() > 0 ? Index{pairs[row.begin].col} : cost.cols(); };
    while (first.size() + second.size() > 0) {
      const Index col = std::min(next_col(first), next_col(second));
      const bool in_first = next_col(first) == col;
      const bool in_second = next_col(second) == col;
      const double one = pairs[in_first ? first.begin++ : second.begin].cost;
      const double other = in_second ? pairs[second.begin++].cost : one;
      joined.push_back(pair_at(k, col, std::lerp(other, one, shares[k])));
    }
  }
  return {shares.size(), cost.cols(), joined};
}

class ListedGround final : public Ground {
 public:
  ListedGround(ListedCost cost, bool spatial) : cost_(std::move(cost)), spatial_(spatial) {}

  [[nodiscard]] double operator()(Index i, Index j) const override { return cost_(i, j); }
  [[nodiscard]] bool is_spatial() const override { return spatial_; }

  [[nodiscard]] std::unique_ptr<Pricing> pricing(SideIndex side) const override {
    return std::make_unique<ListedPricing>(side == row_side ? cost_ : cost_.transposed());
  }

  [[nodiscard]] std::unique_ptr<Ground> halved(SideIndex side, const Buffer<double>& shares) const override {
    return std::make_unique<ListedGround>(
        side == row_side ? join_rows(cost_, shares) : join_rows(cost_.transposed(), shares).transposed(), spatial_);
  }

 private:
  ListedCost cost_;
  bool spatial_;
};

/// A breadth-first search over rows and then columns, through the nodes whose hop count is still negative.
inline void count_hops(const BothSides<ListedCost>& lists, Index start, IndexList& hops, IndexList& reached) {
  const Index rows = lists[row_side].rows();
  reached.assign(1, start);
  hops[start] = 0;
  for (Index k = 0; k < reached.size(); ++k) {
    const Index node = reached[k];
    const bool is_row = node < rows;
    const ListedCost& list = lists[is_row ? row_side : col_side];
    const Range row = list.row(is_row ? node : node - rows);
    for (Index p = row.begin; p < row.end; ++p) {
      const Index next = list.pairs()[p].col + (is_row ? rows : 0);
      if (hops[next] >= 0) continue;
      hops[next] = hops[node] + 1;
      reached.push_back(next);
    }
  }
}

/// Coordinates for the rows and then the columns: the number of their connected component, and their hop counts from
/// landmarks in it, each as far as possible from the earlier ones.
inline RowMatrix<double> hop_coordinates(const ListedCost& cost) {
  constexpr Index landmarks = 6;
  const BothSides<ListedCost> lists{cost, cost.transposed()};
  const Index nodes = cost.rows() + cost.cols();
  RowMatrix<double> coordinates(nodes, landmarks + 1);
  IndexList nearest(nodes, nodes);
  IndexList hops(nodes, -1);
  IndexList reached;
  for (Index start = 0, placed = 0; start < nodes; ++start) {
    if (hops[start] >= 0) continue;
    count_hops(lists, start, hops, reached);
    for (const Index node : reached) coordinates(node, landmarks) = static_cast<double>(placed);
    placed += 2 * reached.size();
    for (Index k = 0, landmark = reached.back(); k < landmarks; ++k) {
      for (const Index node : reached) hops[node] = -1;
      count_hops(lists, landmark, hops, reached);
      for (const Index node : reached) {
        coordinates(node, k) = static_cast<double>(hops[node]);
        nearest[node] = std::min(nearest[node], hops[node]);
      }
      landmark = *std::ranges::max_element(reached, {}, [&](Index node) { return nearest[node]; });
    }
  }
  return coordinates;
}

/// Whether neighbours in the order share most of their pairs, as they do in a graph with a geometry.
inline bool shrinks_when_joined(ListedCost cost) {
  const Index before = cost.pairs().size();
  for (int step = 0; step < 8; ++step) cost = join_rows(cost, Buffer<double>(divide_up(cost.rows(), 2))).transposed();
  return 4 * cost.pairs().size() < before;
}

}  // namespace ot::detail
