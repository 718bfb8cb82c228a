// Carries a basis and its potentials from a level to the one in which a side has twice the points. Each coarse node
// shares its edges between its two children in the cheapest way, and they have one neighbour in common, so the result
// is again a feasible spanning tree.
#pragma once

#include <ot/core/group.hpp>
#include <ot/solver/exact/level.hpp>

namespace ot::detail {

/// A basis as a list, with an estimate of the optimal potentials.
struct Start {
  Edges edges;
  BothSides<Eigen::VectorXd> potentials;
};

inline void split(const Level& fine, SideIndex side, Start& start) {
  struct Choice {
    std::array<Pair, 2> pairs;
    Quanta flow = 0;
    double preference = 0;
  };
  const Side& children = fine.sides[side];
  const Index parents = start.potentials[side].size();
  IndexList starts;
  Edges coarse;
  group_by(start.edges, parents, [&](const Edge& edge) { return end_of(edge.pair, side); }, coarse, starts);
  const Eigen::VectorXd& others = start.potentials[1 - side];
  Eigen::VectorXd potentials = no_threshold(children.nodes());
  const auto child_pair = [&](Pair pair, Index child) {
    end_of(pair, side) = static_cast<std::int32_t>(child);
    pair.cost = fine.cost(pair.row, pair.col);
    potentials[child] = std::min(potentials[child], pair.cost - others[end_of(pair, 1 - side)]);
    return pair;
  };

  Edges edges(start.edges.size() + children.nodes() - parents);
  parallel_ranges(parents, 256, 60, [&](Range range) {
    Buffer<Choice> choices;
    for (Index parent = range.begin; parent < range.end; ++parent) {
      const Index child = std::min(2 * parent, children.points());
      Edge* out = &edges[starts[parent] + child - parent];
      choices.clear();
      for (Index e = starts[parent]; e < starts[parent + 1]; ++e) {
        const Edge& edge = coarse[e];
        if (child + 1 >= children.points()) {
          *out++ = {child_pair(edge.pair, child), edge.flow};
          continue;
        }
        const std::array pairs{child_pair(edge.pair, child), child_pair(edge.pair, child + 1)};
        choices.push_back({pairs, edge.flow, pairs[0].cost == pairs[1].cost ? 0 : pairs[0].cost - pairs[1].cost});
      }
      std::ranges::sort(choices, {}, &Choice::preference);
      Quanta wanted = children.supplies[child];
      for (const Choice& choice : choices) {
        if (wanted >= 0) *out++ = {choice.pairs[0], std::min(wanted, choice.flow)};
        if (wanted < choice.flow) *out++ = {choice.pairs[1], choice.flow - std::max<Quanta>(wanted, 0)};
        wanted -= choice.flow;
      }
    }
  });
  start.edges.swap(edges);
  start.potentials[side] = potentials.unaryExpr([](double value) { return value < infinity ? value : 0.0; });
}

}  // namespace ot::detail
