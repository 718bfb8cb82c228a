// Pivots on a list of arcs with potentials that are always current: sweep the list, and take the worst arc of each
// group. No cycle is traced in vain, but each pivot passes over all nodes, so this suits trees that fit in cache.
#pragma once

#include <ot/solver/exact/live_potentials.hpp>

namespace ot::detail {

class LiveSweeps {
 public:
  struct Outcome {
    Index pivots = 0;
    bool overrun = false;
  };

  /// The basis must be freshly refreshed. A sweep that finds more than `busiest_sweep` arcs ends the run.
  Outcome run(Basis& basis, Arcs& arcs, Index busiest_sweep) {
    basis.lowered_potentials(lowered_);
    const auto excess_of = [&](const Arc& arc) { return lowered_[arc.from] + lowered_[arc.to] - arc.cost; };
    double unit = 0;
    for (const Arc& arc : arcs) unit = std::max(unit, excess_of(arc));
    if (unit < std::numeric_limits<double>::min()) return {};
    live_.reset(basis, unit);
    for (Buffer<Node>& ends : ends_) ends.resize(arcs.size());
    excesses_.resize(arcs.size());
    for (Index a = 0; a < arcs.size(); ++a) watch(a, arcs[a], excess_of(arcs[a]));

    // A longer search pays where pivots cost more.
    const Index group = std::min<Index>(
        round_up(static_cast<Index>(std::sqrt(static_cast<double>(basis.nodes())) * 1.5), 16), largest_group);
    Index pivots = 0;
    for (Index sweep = 0, tried = 1; sweep < most_sweeps && tried > 0; ++sweep) {
      tried = 0;
      for (Index k = 0; k < divide_up(arcs.size(), group); ++k) {
        const Index a = worst_in(task_range(k, group, arcs.size()));
        if (a < 0) continue;
        const double gain = live_.pivot(basis, arcs[a]);
        watch(a, arcs[a], -gain);
        pivots += static_cast<Index>(gain > 0);
        if (++tried > busiest_sweep) return {pivots, true};
      }
    }
    return {pivots, false};
  }

 private:
  static constexpr Index most_sweeps = 32;  // By then the choice of arcs is out of date.
  static constexpr std::int32_t largest_group = 1024;

  /// Records the arc with its even end first, and the excess that it would have without the drifts.
  void watch(Index a, const Arc& arc, double excess) {
    const Node swapped = (arc.from ^ arc.to) * static_cast<Node>(!live_.is_even(arc.from));
    const Node even = ends_[0][a] = arc.from ^ swapped;
    const Node odd = ends_[1][a] = arc.to ^ swapped;
    excesses_[a] = live_.scaled(excess) - (live_.drifts()[even] - live_.drifts()[odd]);
  }

  /// −1 if no arc is violated. Positive floats sort like integers, so a position can ride in their lowest bits.
  [[nodiscard]] Index worst_in(Range range) const {
    const float* drifts = live_.drifts();
    std::int32_t worst = 0;
    for (Index a = range.begin; a < range.end; ++a) {
      const float excess = excesses_[a] + (drifts[ends_[0][a]] - drifts[ends_[1][a]]);
      worst = std::max(
          worst, (std::bit_cast<std::int32_t>(excess) & -largest_group) | static_cast<std::int32_t>(a - range.begin));
    }
    return std::bit_cast<float>(worst & -largest_group) > live_.noise() ? range.begin + worst % largest_group : -1;
  }

  LivePotentials live_;
  Buffer<double> lowered_;
  BothSides<Buffer<Node>> ends_;
  Buffer<float> excesses_;
};

}  // namespace ot::detail
