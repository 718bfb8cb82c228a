// The active set of KL-unbalanced transport without entropy: a forest of pairs with fᵢ + gⱼ = Cᵢⱼ. That fixes the
// potentials of each tree up to one shift, and the shift that balances the masses a e^(−f/ρ) and b e^(−g/ρ) has a
// closed form. The masses then fix the flows, leaf by leaf. An edge whose flow would turn negative leaves the forest.
#pragma once

#include <ot/core/vector_math.hpp>
#include <ot/cost/bound_cost.hpp>
#include <ot/plan/sparse_plan.hpp>
#include <ot/problem/marginals.hpp>

namespace ot::detail {

class Forest {
 public:
  static constexpr double most_mass = 1e280;

  Forest(const Eigen::VectorXd& a, const Eigen::VectorXd& b, const KL& rule)
      : sources_(a.size()), softness_{1 / rule.rho_a, 1 / rule.rho_b}, nodes_(a.size() + b.size()) {
    for (Index v = 0; v < nodes_.size(); ++v) nodes_[v].log_weight = std::log(v < sources_ ? a[v] : b[v - sources_]);
  }

  /// The potentials of the sources or the targets; `alone` for those without an edge.
  [[nodiscard]] Eigen::VectorXd potentials(bool of_sources, double alone) const {
    Eigen::VectorXd values(of_sources ? sources_ : nodes_.size() - sources_);
    for (Index k = 0; k < values.size(); ++k) {
      const Node& node = nodes_[of_sources ? k : sources_ + k];
      values[k] = node.arcs.empty() ? alone : node.potential;
    }
    return values;
  }

  [[nodiscard]] Flows flows() const {
    Flows list;
    for (Index i = 0; i < sources_; ++i) {
      for (const Arc& arc : nodes_[i].arcs) {
        if (edges_[arc.edge].flow > 0) list.push_back(flow_at(i, arc.to - sources_, edges_[arc.edge].flow));
      }
    }
    return list;
  }

  /// Adds an edge without flow. It must not close a cycle.
  Index link(const Pair& pair) {
    if (unused_.empty()) {
      unused_.push_back(edges_.size());
      edges_.emplace_back();
    }
    const Index edge = unused_.back();
    unused_.pop_back();
    edges_[edge] = {pair.row, sources_ + pair.col, 0};
    nodes_[pair.row].arcs.push_back({sources_ + pair.col, edge, pair.cost});
    nodes_[sources_ + pair.col].arcs.push_back({pair.row, edge, pair.cost});
    return edge;
  }

  /// Brings every tree to its optimum after link(), dropping all the edges with negative flow at once.
  void start() {
    const Index first_visit = visits_ + 1;
    for (Index v = 0; v < nodes_.size(); ++v) {
      if (!nodes_[v].arcs.empty() && nodes_[v].visit < first_visit) settle(v, false);
    }
  }

  /// Lets a pair enter if it lowers the objective, and says whether it did.
  bool offer(const Pair& pair) {
    const Index target = sources_ + pair.col;
    const double f = nodes_[pair.row].potential;
    const double g = nodes_[target].potential;
    if (!(f + g - pair.cost > noise * (std::abs(f) + std::abs(g)))) return false;
    const double flow = nodes_[pair.row].visit == nodes_[target].visit ? clear_cycle(pair.row, target) : 0;
    edges_[link(pair)].flow = flow;
    settle(nodes_[pair.row].mass > nodes_[target].mass ? pair.row : target, true);
    return true;
  }

 private:
  static constexpr double noise = 1e-13;

  struct Arc {
    Index to;
    Index edge;
    double cost;
  };
  struct Edge {
    Index source = 0;
    Index target = 0;
    double flow = 0;
  };
  struct Node {
    Buffer<Arc> arcs;
    double log_weight = 0;
    double potential = 0;
    double mass = 0;
    Index visit = 0;  // Equal within a tree.
    Index place = 0;  // In the last walk over the tree, which puts parents first.
    Index parent = -1;
    Index parent_edge = -1;
  };
  struct Step {
    Index node;
    Index parent_place;
    double flow = 0;  // What the masses ask of the edge to the parent.
    double size = 0;  // The mass from which that was summed, which sets its rounding error.
  };

  [[nodiscard]] std::size_t side(Index v) const { return v < sources_ ? 0 : 1; }

  void cut(Index edge) {
    for (const Index end : {edges_[edge].source, edges_[edge].target}) {
      std::erase_if(nodes_[end].arcs, [&](const Arc& arc) { return arc.edge == edge; });
    }
    unused_.push_back(edge);
  }

  /// Sends flow round the cycle that (source, target) would close until an edge empties, and removes that edge.
  double clear_cycle(Index source, Index target) {
    const auto for_each_edge = [&](const auto& visit) {
      for (std::array ends{source, target}; ends[0] != ends[1];) {
        const std::size_t end = nodes_[ends[0]].place > nodes_[ends[1]].place ? 0 : 1;
        visit(nodes_[ends[end]].parent_edge, side(ends[end]) == end);
        ends[end] = nodes_[ends[end]].parent;
      }
    };
    Index leaving = -1;
    for_each_edge([&](Index edge, bool falls) {
      if (falls && (leaving < 0 || edges_[edge].flow < edges_[leaving].flow)) leaving = edge;
    });
    const double flow = edges_[leaving].flow;
    for_each_edge([&](Index edge, bool falls) { edges_[edge].flow += falls ? -flow : flow; });
    cut(leaving);
    return flow;
  }

  /// Lists the tree of `root`, with potentials that make its edges tight.
  void walk(Index root) {
    steps_.assign(1, {root, -1});
    nodes_[root].parent = -1;
    ++visits_;
    for (Index place = 0; place < steps_.size(); ++place) {
      const Index v = steps_[place].node;
      Node& node = nodes_[v];
      node.visit = visits_;
      node.place = place;
      for (const Arc& arc : node.arcs) {
        if (arc.to == node.parent) continue;
        Node& child = nodes_[arc.to];
        child.parent = v;
        child.parent_edge = arc.edge;
        child.potential = arc.cost - node.potential;
        steps_.push_back({arc.to, place});
      }
    }
  }

  /// Shifts the listed tree into balance, and returns the mass of either side. Each point gets its share of that.
  double balance() {
    shares_.resize(steps_.size());
    std::array top{-infinity, -infinity};
    for (Index place = 0; place < steps_.size(); ++place) {
      const Index v = steps_[place].node;
      shares_[place] = nodes_[v].log_weight - nodes_[v].potential * softness_[side(v)];
      top[side(v)] = std::max(top[side(v)], shares_[place]);
    }
    for (Index place = 0; place < steps_.size(); ++place) shares_[place] -= top[side(steps_[place].node)];
    shares_ = exp_of(std::move(shares_));
    std::array total{0.0, 0.0};
    for (Index place = 0; place < steps_.size(); ++place) total[side(steps_[place].node)] += shares_[place];
    const double shift = (top[0] - top[1] + std::log(total[0] / total[1])) / (softness_[0] + softness_[1]);
    const std::size_t stiffer = softness_[0] <= softness_[1] ? 0 : 1;
    const std::array shifts{shift, -shift};
    // A tree that is far from optimal can ask for any mass; only the direction of its flows matters then.
    const double mass =
        std::min(total[stiffer] * std::exp(top[stiffer] - shifts[stiffer] * softness_[stiffer]), most_mass);
    const std::array scales{1 / total[0], 1 / total[1]};
    for (Index place = 0; place < steps_.size(); ++place) {
      const Index v = steps_[place].node;
      nodes_[v].potential += shifts[side(v)];
      shares_[place] *= scales[side(v)];
      nodes_[v].mass = mass * shares_[place];
    }
    return mass;
  }

  /// Sets the steps to the flows that are optimal on the tree of `root` if they may be negative, over the returned
  /// mass.
  double solve_tree(Index root) {
    walk(root);
    double mass = balance();
    // Flows are summed towards the root, where a light point would drown in the rounding of heavy ones.
    if (Index heaviest = 0; shares_[0] < 1e-3 * shares_.maxCoeff(&heaviest)) {
      walk(steps_[heaviest].node);
      mass = balance();
    }
    for (Index place = steps_.size() - 1; place > 0; --place) {
      Step& step = steps_[place];
      step.flow += shares_[place];
      step.size += shares_[place];
      steps_[step.parent_place].flow -= step.flow;
      steps_[step.parent_place].size += step.size;
    }
    return mass;
  }

  /// Scales the solved flows by `mass`, lists the edges that would go negative, and returns how far the flows may move.
  double find_blocked(double mass, bool descend) {
    blocked_.clear();
    double length = 1;
    for (Index place = 1; place < steps_.size(); ++place) {
      Step& step = steps_[place];
      const Index edge = nodes_[step.node].parent_edge;
      const bool negative = step.flow < -16 * machine_epsilon * step.size;
      step.flow = mass * (negative ? step.flow : std::max(step.flow, 0.0));
      if (!negative || (place == 1 && nodes_[steps_[0].node].arcs.size() == 1)) continue;
      const double reach = edges_[edge].flow > 0 ? edges_[edge].flow / (edges_[edge].flow - step.flow) : 0;
      if (descend && !blocked_.empty() && reach >= length) continue;
      if (descend) blocked_.clear();
      blocked_.push_back(edge);
      length = reach;
    }
    return length;
  }

  /// Moves the flows of a tree to their optimum. With `descend` they stop where the first one reaches zero, and only
  /// that edge leaves, so the objective never rises.
  void settle(Index root, bool descend) {
    for (pending_.assign(1, root); !pending_.empty();) {
      const double mass = solve_tree(pending_.back());
      pending_.pop_back();
      const double length = find_blocked(mass, descend);
      for (Index place = 1; place < steps_.size(); ++place) {
        double& flow = edges_[nodes_[steps_[place].node].parent_edge].flow;
        flow = std::max((1 - length) * flow + length * steps_[place].flow, 0.0);
      }
      if (!blocked_.empty()) pending_.push_back(steps_[0].node);
      for (const Index edge : blocked_) {
        const Edge& ends = edges_[edge];
        if (nodes_[ends.source].arcs.size() == 1 || nodes_[ends.target].arcs.size() == 1) continue;
        pending_.push_back(nodes_[ends.source].parent == ends.target ? ends.source : ends.target);
        cut(edge);
      }
    }
  }

  Index sources_;
  std::array<double, 2> softness_;  // 1/ρ of the sources and of the targets.
  Buffer<Node> nodes_;
  Buffer<Edge> edges_;
  IndexList unused_;
  Index visits_ = 0;
  Buffer<Step> steps_;
  Eigen::VectorXd shares_;
  IndexList pending_;
  IndexList blocked_;
};

}  // namespace ot::detail
