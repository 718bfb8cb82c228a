// Finds the cycle that an arc closes in a tree whose nodes know only their parents.
#pragma once

#include <ot/solver/exact/leaf_peeler.hpp>
#include <span>

namespace ot::detail {

/// The nodes from each end of the arc up to, but without, their common ancestor.
using Cycle = BothSides<std::span<const Node>>;

class CycleTracer {
 public:
  void resize(Index nodes) {
    marks_.assign(nodes, 0);
    for (Buffer<Node>& path : paths_) path.resize(nodes + 1);
  }

  /// Room for all nodes, for other uses between traces.
  [[nodiscard]] Node* spare(std::size_t which) { return paths_[which].data(); }

  /// Climbs from both ends in step, marking the way, until one meets the other's trail.
  Cycle trace(const Node* parents, BothSides<Node> at) {
    if (ticket_ > Mark{1} << 30U) {
      marks_.assign(marks_.size(), 0);
      ticket_ = 1;
    }
    const Mark first = ticket_;
    Mark* marks = marks_.data();
    const BothSides<Node*> paths{paths_[0].data(), paths_[1].data()};
    for (Mark k = 0;; ++k) {
#pragma GCC unroll 2
      for (Mark side = 0; side < 2; ++side) {
        const Mark mark = marks[at[side]];
        if (mark >= first) [[unlikely]] {
          // A side that waits at the root meets its own trail there.
          if ((mark - first) % 2 == side) continue;
          ticket_ += 2 * k + 2;
          const Mark other = (mark - first) / 2;
          return {std::span(paths[0], side == 0 ? k : other), std::span(paths[1], side == 0 ? other : k)};
        }
        marks[at[side]] = first + 2 * k + side;
        paths[side][k] = std::exchange(at[side], parents[at[side]]);
      }
    }
  }

 private:
  using Mark = std::uint32_t;

  Buffer<Mark> marks_;
  Mark ticket_ = 1;
  BothSides<Buffer<Node>> paths_;
};

}  // namespace ot::detail
