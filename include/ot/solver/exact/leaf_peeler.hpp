// Orders the edges of a forest so that each has a leaf as one end once the earlier ones are gone.
#pragma once

#include <ot/solver/exact/level.hpp>

namespace ot::detail {

/// Rows come first, and the columns follow them.
using Node = std::int32_t;

class LeafPeeler {
 public:
  /// Calls visit(edge number, leaf, its neighbour). `root` is never a leaf, and cycles are left alone.
  template <std::invocable<Index, Node, Node> Visit>
  void peel(Index rows, Index cols, const Edges& edges, Node root, const Visit& visit) {
    const auto first_col = static_cast<Node>(rows);
    ends_.assign(rows + cols, {});
    for (Node e = 0; e < edges.size(); ++e) {
      for (const Node end : {edges[e].pair.row, first_col + edges[e].pair.col}) {
        ends_[end] = {ends_[end].degree + 1, ends_[end].edges ^ e};
      }
    }
    for (Node first = 0; first < ends_.size(); ++first) {
      for (Node leaf = first; ends_[leaf].degree == 1 && leaf != root;) {
        const Node e = ends_[leaf].edges;
        const Node neighbour = leaf < first_col ? first_col + edges[e].pair.col : edges[e].pair.row;
        ends_[leaf] = {};
        ends_[neighbour] = {ends_[neighbour].degree - 1, ends_[neighbour].edges ^ e};
        visit(Index{e}, std::exchange(leaf, neighbour), neighbour);
      }
    }
  }

 private:
  struct End {
    Node degree = 0;
    Node edges = 0;  // The XOR of their numbers, so a leaf knows its last one.
  };
  Buffer<End> ends_;
};

}  // namespace ot::detail
