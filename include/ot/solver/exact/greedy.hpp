// Builds a feasible flow by filling arcs one after another. Each arc exhausts one of its ends, so they form a forest.
#pragma once

#include <ot/solver/exact/leaf_peeler.hpp>

namespace ot::detail {

class Greedy {
 public:
  void reset(const BothSides<Side>& sides) {
    for (const SideIndex side : {row_side, col_side}) left_[side] = sides[side].supplies;
    edges_.clear();
  }

  [[nodiscard]] bool open(SideIndex side, Index node) const { return left_[side][node] > 0; }
  [[nodiscard]] Edges& edges() { return edges_; }

  void fill(const Pair& pair) {
    const Quanta flow = std::min(left_[row_side][pair.row], left_[col_side][pair.col]);
    if (flow == 0) return;
    left_[row_side][pair.row] -= flow;
    left_[col_side][pair.col] -= flow;
    edges_.push_back({pair, flow});
  }

  /// Fills the arcs of an earlier plan from its leaves inward, which restores its flows if the supplies are the same.
  void follow(const Edges& earlier) {
    peeler_.peel(left_[row_side].size(), left_[col_side].size(), earlier, -1, [&](Index e, Node, Node) {
      if (earlier[e].pair.cost < forbidding_cost) fill(earlier[e].pair);
    });
  }

  /// Moves all that is left, by the north-west corner rule. Then joins the forest into a spanning tree with empty
  /// edges: the first `candidates` that fit, and then any.
  template <CostEntries Cost>
  void complete(const Cost& cost, const Pairs& candidates) {
    const Index rows = left_[row_side].size();
    const Index cols = left_[col_side].size();
    for (Index i = 0, j = 0; i < rows && j < cols;) {
      if (open(row_side, i) && open(col_side, j)) fill(pair_at(i, j, cost(i, j)));
      open(row_side, i) ? ++j : ++i;
    }
    leaders_.resize(rows + cols);
    if (edges_.size() == rows + cols - 1) return;
    for (Node node = 0; node < leaders_.size(); ++node) leaders_[node] = node;
    for (const Edge& edge : edges_) join(edge.pair.row, rows + edge.pair.col);
    for (const Pair& pair : candidates) {
      if (join(pair.row, rows + pair.col)) edges_.push_back({pair, 0});
    }
    for (Index j = 0; j < cols; ++j) {
      if (join(0, rows + j)) edges_.push_back({pair_at(0, j, cost(0, j)), 0});
    }
    for (Index i = 0; i < rows; ++i) {
      if (join(i, rows)) edges_.push_back({pair_at(i, 0, cost(i, 0)), 0});
    }
  }

 private:
  Node leader(Index node) {
    while (leaders_[node] != node) node = leaders_[node] = leaders_[leaders_[node]];
    return leaders_[node];
  }

  /// False if the two are connected already.
  bool join(Index first, Index second) {
    const Node kept = leader(first);
    return std::exchange(leaders_[leader(second)], kept) != kept;
  }

  BothSides<Buffer<Quanta>> left_;
  Edges edges_;
  LeafPeeler peeler_;
  Buffer<Node> leaders_;
};

}  // namespace ot::detail
