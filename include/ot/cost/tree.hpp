// A rooted tree with a length on each edge.
#pragma once

#include <memory>
#include <ot/core/error.hpp>
#include <ot/core/scratch.hpp>
#include <utility>

namespace ot {

/// An Eigen vector of node numbers.
template <class X>
concept NodeVector = DenseExpression<X> && std::integral<typename X::Scalar>;

namespace detail {

template <DenseExpression X>
void require_vector(std::string_view name, const X& values) {
  require(std::min(values.rows(), values.cols()) <= 1, name, " is a ", values.rows(), " x ", values.cols(),
          " matrix, but it must be a vector");
}

/// Copies node numbers, which must lie from `least` to count − 1.
template <NodeVector X>
Scratch<std::int32_t> checked_nodes(const char* name, const X& nodes, Index least, Index count) {
  require_vector(name, nodes);
  Scratch<std::int32_t> copy(nodes.size());
  Index k = 0;
  for (const auto node : nodes.derived().reshaped()) {
    require(std::cmp_greater_equal(node, least) && std::cmp_less(node, count), name, "[", k, "] is ", node,
            ": the tree has the nodes 0 to ", count - 1);
    copy[k++] = static_cast<std::int32_t>(node);
  }
  return copy;
}

}  // namespace detail

class Tree {
 public:
  /// Node v hangs from parents[v] by an edge of lengths[v]. The one root has the parent −1, and its length is ignored.
  /// Nodes may be numbered in any order.
  template <NodeVector P, DenseExpression L>
  Tree(const P& parents, const L& lengths) {
    const Index count = parents.size();
    constexpr Index most = Index{1} << 30;
    detail::require(count > 0 && count <= most, "Tree: there are ", count, " nodes: give 1 to ", most);
    detail::require(lengths.size() == count, "Tree: parents has size ", count, " but lengths has size ", lengths.size(),
                    ": each node needs one of each, the root too");
    detail::require_vector("Tree: lengths", lengths);
    auto data = std::make_shared<Data>();
    data->size = count;
    data->parents = detail::checked_nodes("Tree: parents", parents, -1, count);
    Vector<double>::Map(data->lengths.reserve(count), count) = lengths.derived().reshaped().template cast<double>();
    arrange(*data);
    data_ = std::move(data);
  }

  [[nodiscard]] Index size() const { return data_->size; }
  [[nodiscard]] Index root() const { return data_->root; }
  [[nodiscard]] Index parent(Index node) const { return data_->parents[node]; }
  [[nodiscard]] double length(Index node) const { return data_->lengths[node]; }

  /// Calls visit(node, parent, length) for every edge, children before their parents.
  template <std::invocable<Index, Index, double> Visit>
  void for_each_upwards(const Visit& visit) const {
    for (Index k = size() - 1; k > 0; --k) visit_edge(k, visit);
  }

  /// The same, for a visitor that updates one of `values` at each end of the edge: they are fetched ahead.
  template <class Value, std::invocable<Index, Index, double> Visit>
  void for_each_upwards(const Value* values, const Visit& visit) const {
    for (Index k = size() - 1; k > 0; --k) {
      visit_edge(std::max<Index>(k - 32, 1), [values](Index node, Index parent, double) {
        __builtin_prefetch(values + node);
        __builtin_prefetch(values + parent);
      });
      visit_edge(k, visit);
    }
  }

  /// The same, parents before their children.
  template <std::invocable<Index, Index, double> Visit>
  void for_each_downwards(const Visit& visit) const {
    for (Index k = 1; k < size(); ++k) visit_edge(k, visit);
  }

 private:
  struct Data {
    Index size = 0;
    Index root = -1;
    detail::Scratch<std::int32_t> parents;
    detail::Scratch<double> lengths;
    detail::Scratch<std::int32_t> order;  // Parents first; empty when the numbering is already so.
  };

  template <class Visit>
  void visit_edge(Index k, const Visit& visit) const {
    const Index node = data_->order.data() == nullptr ? k : data_->order[k];
    visit(node, parent(node), length(node));
  }

  static void arrange(Data& data) {
    bool parents_first = true;
    for (Index node = 0; node < data.size; ++node) {
      if (data.parents[node] < 0) {
        detail::require(data.root < 0, "Tree: nodes ", data.root, " and ", node,
                        " both have the parent -1: a tree has one root");
        data.root = node;
        data.lengths[node] = 0;
      }
      detail::require(data.lengths[node] >= 0 && data.lengths[node] < 1e280, "Tree: lengths[", node, "] is ",
                      data.lengths[node], ": a length must not be negative, and must stay below 1e280");
      parents_first = parents_first && data.parents[node] < node;
    }
    detail::require(data.root >= 0, "Tree: no node has the parent -1: a tree needs a root");
    if (!parents_first) order_by_peeling(data);
  }

  /// Removes leaves until only the root is left, and fills the order from its end.
  static void order_by_peeling(Data& data) {
    detail::Scratch<std::int32_t> children(data.size);
    std::fill_n(children.data(), data.size, 0);
    for (Index node = 0; node < data.size; ++node) {
      if (node != data.root) ++children[data.parents[node]];
    }
    // Each node is written before it is known to be a leaf, and kept only if it is: no branch waits for memory.
    std::int32_t* order = data.order.reserve(data.size);
    Index next = data.size - 1;
    ++children[data.root];
    for (Index node = 0; node < data.size; ++node) {
      order[next] = static_cast<std::int32_t>(node);
      next -= static_cast<Index>(children[node] == 0);
    }
    for (Index k = data.size - 1; k > next; --k) {
      const std::int32_t parent = data.parents[order[k]];
      order[next] = parent;
      next -= static_cast<Index>(--children[parent] == 0);
    }
    order[0] = static_cast<std::int32_t>(data.root);
    for (Index node = 0; next > 0 && node < data.size; ++node) {
      detail::require(node == data.root || children[node] == 0, "Tree: parents[", node, "] is ", data.parents[node],
                      ", which closes a cycle: every node must lead to the root");
    }
  }

  std::shared_ptr<const Data> data_;
};

}  // namespace ot
