// The length of the path between two nodes of a tree, as a cost.
#pragma once

#include <array>
#include <ot/cost/tree.hpp>
#include <ot/measure/weights.hpp>

namespace ot {
namespace detail {

/// Path lengths in logarithmic time, by one skew-binary jump towards the root from each node. Lengths are only ever
/// added, so a long edge elsewhere costs no digits.
class TreePaths {
 public:
  explicit TreePaths(const Tree& tree) : tree_(tree), jumps_(tree.size(), Jump{tree.root(), 0, 0}) {
    tree.for_each_downwards([&](Index node, Index parent, double length) {
      const Jump first = jumps_[parent];
      const Jump second = jumps_[first.to];
      const bool doubles = first.depth - second.depth == second.depth - jumps_[second.to].depth;
      jumps_[node] = doubles ? Jump{second.to, first.depth + 1, length + first.length + second.length}
                             : Jump{parent, first.depth + 1, length};
    });
  }

  [[nodiscard]] double between(Index u, Index v) const {
    double total = 0;
    const auto climb = [&](Index& node, bool far) {
      total += far ? jumps_[node].length : tree_.length(node);
      node = far ? jumps_[node].to : tree_.parent(node);
    };
    if (jumps_[u].depth < jumps_[v].depth) std::swap(u, v);
    while (jumps_[u].depth > jumps_[v].depth) climb(u, jumps_[jumps_[u].to].depth >= jumps_[v].depth);
    while (u != v) {
      const bool far = jumps_[u].to != jumps_[v].to;
      climb(u, far);
      climb(v, far);
    }
    return total;
  }

 private:
  struct Jump {
    Index to;
    Index depth;  // Of the node that jumps, in edges.
    double length;
  };

  Tree tree_;
  Buffer<Jump> jumps_;
};

}  // namespace detail

class TreeCost {
 public:
  /// Atom v of either measure lies at node v.
  explicit TreeCost(Tree tree) : tree_(std::move(tree)), sizes_{tree_.size(), tree_.size()} {}

  /// Atom i of mu lies at source_nodes[i], and atom j of nu at target_nodes[j]. Atoms may share a node.
  template <NodeVector S, NodeVector T>
  TreeCost(Tree tree, const S& source_nodes, const T& target_nodes)
      : tree_(std::move(tree)),
        sizes_{source_nodes.size(), target_nodes.size()},
        nodes_(std::make_shared<const Nodes>(
            Nodes{detail::checked_nodes("TreeCost: source_nodes", source_nodes, 0, tree_.size()),
                  detail::checked_nodes("TreeCost: target_nodes", target_nodes, 0, tree_.size())})) {}

  [[nodiscard]] const Tree& tree() const { return tree_; }
  [[nodiscard]] Index source_node(Index i) const { return nodes_ ? (*nodes_)[0][i] : i; }
  [[nodiscard]] Index target_node(Index j) const { return nodes_ ? (*nodes_)[1][j] : j; }

  void require_sizes(Index mu_size, Index nu_size) const {
    detail::require(mu_size == sizes_[0] && nu_size == sizes_[1], "TreeCost: it has nodes for ", sizes_[0], " and ",
                    sizes_[1], " atoms but the measures have sizes ", mu_size, " and ", nu_size, ": they must agree");
  }

  template <DiscreteMeasure Mu, DiscreteMeasure Nu>
  [[nodiscard]] auto bind(const Mu& mu, const Nu& nu) const {
    require_sizes(mu.size(), nu.size());
    return [*this, paths = detail::TreePaths(tree_)](Index i, Index j) {
      return paths.between(source_node(i), target_node(j));
    };
  }

 private:
  using Nodes = std::array<detail::Scratch<std::int32_t>, 2>;

  Tree tree_;
  std::array<Index, 2> sizes_;
  std::shared_ptr<const Nodes> nodes_;
};

}  // namespace ot
