// The corners of concave piecewise linear functions, kept in treaps so that adding two functions, or sliding the part
// on one side of the maximum, takes logarithmic time for each corner.
#pragma once

#include <ot/core/random.hpp>

namespace ot::detail {

class SlopeChanges {
 public:
  /// A set of corners, ordered by position. Every operation uses up the sets that it is given.
  using Set = std::int32_t;
  static constexpr Set none = 0;

  struct Halves {
    Set low = none;
    Set high = none;
  };

  /// One corner, at which the slope falls by `drop`.
  Set corner(double position, double drop) {
    if (drop <= 0) return none;
    nodes_.push_back({.position = position, .drop = drop, .total = drop, .priority = random_.bits()});
    return static_cast<Set>(nodes_.size() - 1);
  }

  [[nodiscard]] double total_drop(Set set) const { return nodes_[set].total; }

  /// The position of the last corner of a set that is not empty.
  double last_position(Set set) {
    for (settle(set); nodes_[set].high != none; settle(set)) set = nodes_[set].high;
    return nodes_[set].position;
  }

  void slide(Set set, double distance) {
    nodes_[set].position += distance;
    nodes_[set].pending += distance;
  }

  Set unite(Set a, Set b) {
    if (a == none || b == none) return a == none ? b : a;
    if (nodes_[a].priority < nodes_[b].priority) std::swap(a, b);
    settle(a);
    const Halves halves = split_at(b, nodes_[a].position);
    return attach(a, unite(nodes_[a].low, halves.low), unite(nodes_[a].high, halves.high));
  }

  /// Joins two sets of which the first lies wholly before the second.
  Set append(Set low, Set high) {
    if (low == none || high == none) return low == none ? high : low;
    if (nodes_[low].priority > nodes_[high].priority) {
      settle(low);
      return attach(low, nodes_[low].low, append(nodes_[low].high, high));
    }
    settle(high);
    return attach(high, append(low, nodes_[high].low), nodes_[high].high);
  }

  /// Corners at the position itself go to either side at random, which keeps the treap shallow.
  Halves split_at(Set set, double position) {
    if (set == none) return {};
    settle(set);
    const Node node = nodes_[set];
    if (node.position < position || (node.position == position && random_.below(2) == 0)) {
      const Halves rest = split_at(node.high, position);
      return {attach(set, node.low, rest.low), rest.high};
    }
    const Halves rest = split_at(node.low, position);
    return {rest.low, attach(set, rest.high, node.high)};
  }

  /// Splits where the slope has fallen by `drop`; the corner there is shared between the halves.
  Halves split_after(Set set, double drop) {
    Set shared = none;
    const Halves halves = split_after(set, drop, shared);
    return {halves.low, append(shared, halves.high)};
  }

 private:
  struct Node {
    double position = 0;
    double drop = 0;
    double total = 0;    // The drops of the whole subtree.
    double pending = 0;  // A slide that the children have not had yet.
    std::uint64_t priority = 0;
    Set low = none;
    Set high = none;
  };

  void settle(Set set) {
    const double distance = std::exchange(nodes_[set].pending, 0);
    slide(nodes_[set].low, distance);
    slide(nodes_[set].high, distance);
  }

  Set attach(Set set, Set low, Set high) {
    Node& node = nodes_[set];
    node.low = low;
    node.high = high;
    node.total = total_drop(low) + node.drop + total_drop(high);
    return set;
  }

  Halves split_after(Set set, double drop, Set& shared) {
    if (set == none) return {};
    settle(set);
    const Node node = nodes_[set];
    const double own = drop - total_drop(node.low);
    if (own <= 0) {
      const Halves rest = split_after(node.low, drop, shared);
      return {rest.low, attach(set, rest.high, node.high)};
    }
    if (own > node.drop) {
      const Halves rest = split_after(node.high, own - node.drop, shared);
      return {attach(set, node.low, rest.low), rest.high};
    }
    shared = corner(node.position, node.drop - own);
    nodes_[set].drop = own;
    return {attach(set, node.low, none), node.high};
  }

  Buffer<Node> nodes_{1};  // The first stands for the empty set.
  Random random_{0};
};

}  // namespace ot::detail
