// The simplex basis: a spanning tree over rows and columns that carries the flow. Each node knows only its parent, so
// a pivot costs one cycle and not one subtree; potentials are recomputed in one pass when they are wanted.
#pragma once

#include <bit>
#include <cstring>
#include <ot/solver/exact/cycle.hpp>
#include <span>

namespace ot::detail {

/// A row node and a column node, in either order.
struct Arc {
  Node from = 0;
  Node to = 0;
  double cost = 0;
};
using Arcs = Buffer<Arc>;

/// What a pivot did to the tree. It is valid until the next call on the basis.
struct Pivot {
  double gain = 0;                ///< f + g − C of the arc that entered; zero if it was declined.
  std::span<const Node> stem;     ///< From the new root of the subtree that moved up to its old root.
  std::span<const Node> losing;   ///< The nodes on the cycle that the subtree was below,
  std::span<const Node> gaining;  ///< and those that it is below now.

  explicit operator bool() const { return gain > 0; }
};

class Basis {
 public:
  /// The edges must form a spanning tree. The root is the heaviest row: its potential is zero, so rounding errors are
  /// least where most of the mass is.
  void assign(const BothSides<Side>& sides, const Edges& edges) {
    const Index rows = sides[row_side].nodes();
    const Index cols = sides[col_side].nodes();
    resize(rows + cols);
    const Quanta* supplies = sides[row_side].supplies.data();
    const auto root = static_cast<Node>(std::max_element(supplies, supplies + sides[row_side].points()) - supplies);
    Index unplaced = nodes();
    peeler_.peel(rows, cols, edges, root, [&](Index e, Node leaf, Node parent) {
      hang(leaf, parent, edges[e].pair.cost, edges[e].flow);
      order_[--unplaced] = leaf;
    });
    hang(root, root, 0, 0);
    order_[0] = root;
  }

  /// A copy of a connected piece of `whole`. Its members are listed parents first, and `local` gives their places.
  void assign_piece(const Basis& whole, std::span<const Node> members, const Buffer<Node>& local) {
    resize(std::ssize(members));
    Node k = 0;
    for (const Node node : members) {
      hang(k, k == 0 ? 0 : local[whole.parent(node)], whole.costs_[node], whole.flows_[node]);
      order_[k] = k;
      ++k;
    }
  }

  /// Writes a piece back. Different pieces can be written at the same time.
  void restore_piece(const Basis& piece, std::span<const Node> members) {
    const Node* node_of = members.data();
    for (Node k = 1; k < piece.nodes(); ++k) {
      hang(node_of[k], node_of[piece.parent(k)], piece.costs_[k], piece.flows_[k]);
    }
  }

  /// Sets the edge above a node. The caller keeps the whole a tree.
  void hang(Node node, Node parent, double cost, Quanta flow) {
    parents_[node] = parent;
    costs_[node] = cost;
    flows_[node] = flow;
  }

  void copy_edges(Index rows, Edges& edges) const {
    edges.clear();
    edges.reserve(nodes());
    for (Node node = 0; node < nodes(); ++node) {
      const Node other = parent(node);
      if (other == node) continue;
      edges.push_back({pair_at(std::min(node, other), std::max(node, other) - rows, costs_[node]), flows_[node]});
    }
  }

  [[nodiscard]] Index nodes() const { return parents_.size(); }
  [[nodiscard]] Node parent(Node node) const { return parents_[node]; }
  [[nodiscard]] double cost(Node node) const { return costs_[node]; }
  [[nodiscard]] Quanta flow(Node node) const { return flows_[node]; }
  [[nodiscard]] bool contains(const Arc& arc) const { return parent(arc.from) == arc.to || parent(arc.to) == arc.from; }

  [[nodiscard]] double objective(const MassScale& scale) const {
    double sum = 0;
    for (Node node = 0; node < nodes(); ++node) sum += scale.mass(flows_[node]) * costs_[node];
    return sum;
  }

  /// As of the last refresh: f then g, and the nodes with every parent before its children.
  [[nodiscard]] const Buffer<double>& potentials() const { return potentials_; }
  [[nodiscard]] const Buffer<Node>& order() const { return order_; }

  void refresh_potentials() {
    // All bits set is a NaN, which stands for "not yet known". Most parents still precede their children.
    double* potentials = potentials_.data();
    std::memset(potentials, 0xFF, sizeof(double) * static_cast<std::size_t>(nodes()));
    const auto unknown = [&](Node node) { return std::bit_cast<std::int64_t>(potentials[node]) == -1; };
    Node* stack = tracer_.spare(0);
    Node* placed = tracer_.spare(1);
    potentials[*placed++ = order_[0]] = 0;
    for (const Node node : std::span(order_).subspan(1)) {
      if (unknown(parent(node))) [[unlikely]] {
        Index depth = 0;
        for (Node above = parent(node); unknown(above); above = parent(above)) stack[depth++] = above;
        while (depth > 0) {
          const Node above = *placed++ = stack[--depth];
          potentials[above] = costs_[above] - potentials[parent(above)];
        }
      }
      *placed = node;
      placed += static_cast<Index>(unknown(node));
      potentials[node] = costs_[node] - potentials[parent(node)];
    }
    std::copy_n(tracer_.spare(1), nodes(), order_.data());
  }

  /// The refreshed potentials less a bound on their rounding error: an arc that is cheaper than these truly improves.
  void lowered_potentials(Buffer<double>& lowered) const {
    lowered.resize(nodes());
    lowered[order_[0]] = 0;
    for (const Node node : order_) {
      lowered[node] = lowered[parent(node)] - machine_epsilon * (std::abs(potentials_[node]) + std::abs(costs_[node]));
    }
    for (Node node = 0; node < nodes(); ++node) lowered[node] += potentials_[node];
  }

  /// If the arc's reduced cost, summed around its cycle, is negative, it enters and is replaced by the one that left.
  Pivot pivot(Arc& arc) {
    // From either end of the arc up to the apex, the first edge and every second one after it lose flow.
    const Cycle cycle = tracer_.trace(parents_.data(), {arc.from, arc.to});
    const double gain = certain_gain(arc.cost, cycle);
    if (gain == 0) return {};
    Quanta moved = unlimited_flow;
    std::size_t leaving = 0;
    for (const std::size_t side : {0U, 1U}) {
      for (std::size_t k = 0; k < cycle[side].size(); k += 2) {
        if (flows_[cycle[side][k]] < moved) {
          moved = flows_[cycle[side][k]];
          leaving = k + side;
        }
      }
    }
    for (const std::span<const Node> path : cycle) {
      for (std::size_t k = 1; k < path.size(); k += 2) {
        flows_[path[k - 1]] -= moved;
        flows_[path[k]] += moved;
      }
      if (path.size() % 2 == 1) flows_[path.back()] -= moved;
    }
    // The subtree below the leaving edge now hangs from the new arc, so the path between them turns over.
    const std::size_t side = leaving % 2;
    arc.from = side == 0 ? arc.to : arc.from;
    const std::span<const Node> stem = cycle[side].first(leaving - side + 1);
    for (const Node node : stem) {
      arc = {node, std::exchange(parents_[node], arc.from), std::exchange(costs_[node], arc.cost)};
      std::swap(moved, flows_[node]);
    }
    return {gain, stem, cycle[side].subspan(stem.size()), cycle[1 - side]};
  }

 private:
  void resize(Index nodes) {
    parents_.resize(nodes);
    costs_.resize(nodes);
    flows_.resize(nodes);
    potentials_.resize(nodes);
    order_.resize(nodes);
    tracer_.resize(nodes);
  }

  /// Minus the reduced cost, or zero unless that is positive beyond doubt. The error bound is this cycle's alone.
  [[nodiscard]] double certain_gain(double cost, const Cycle& cycle) const {
    double reduced = cost;
    double size = std::abs(cost);
    for (const std::span<const Node> path : cycle) {
      for (std::size_t k = 1; k < path.size(); k += 2) {
        reduced += costs_[path[k]] - costs_[path[k - 1]];
        size += std::abs(reduced) + std::abs(costs_[path[k]]);
      }
      if (path.size() % 2 == 1) reduced -= costs_[path.back()];
      size += std::abs(reduced);
    }
    return reduced < -machine_epsilon * size ? -reduced : 0;
  }

  // By node, about the edge to its parent. The root is its own parent.
  Buffer<Node> parents_;
  Buffer<double> costs_;
  Buffer<Quanta> flows_;
  Buffer<double> potentials_;
  Buffer<Node> order_;
  CycleTracer tracer_;
  LeafPeeler peeler_;
};

}  // namespace ot::detail
