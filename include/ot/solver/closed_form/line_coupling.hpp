// The entries of the monotone coupling, and dual potentials for it. Indices are ranks in the sorted order.
#pragma once

#include <ot/plan/sparse_plan.hpp>
#include <ot/solver/closed_form/line_walk.hpp>

namespace ot::detail {

/// Fills `flows` with the positive entries in ascending order, and returns the L1 error of their marginals.
template <std::same_as<Flows> List>
double monotone_flows(const Line& x, const Line& y, List& flows) {
  const Index most = x.size + y.size - 1;
  flows.reserve(most);
  prefer_huge_pages(flows.data(), most);
  flows.resize(most);
  // Each half writes inwards from its own end of the list, which has room for both.
  std::array<Index, 2> ends{};
  const MedianPair middle = walk_both_halves(x, y, [&](auto direction) {
    constexpr Index step = direction();
    Flow* list = flows.data();
    Index next = step > 0 ? 0 : most - 1;
    const WalkEnd end = walk_half<step>(x, y, machine_epsilon, [&](Index i, Index j, double mass) {
      list[next] = flow_at(i, j, mass);
      next += mass > 0 ? step : 0;
    });
    ends[step > 0 ? 0 : 1] = next;
    return end;
  });
  if (middle.mass > 0) flows[ends[0]++] = flow_at(x.median, y.median, middle.mass);
  flows.erase(flows.begin() + ends[0], flows.begin() + ends[1] + 1);
  return middle.unmoved;
}

/// Potentials with fᵢ + gⱼ ≤ C(i, j) everywhere and equality on the flows, for a cost that is convex in xᵢ − yⱼ.
template <std::invocable<Index, Index> Cost>
class LinePotentials {
 public:
  LinePotentials(const Flows& flows, Cost cost, double* f, double* g) : flows_(flows), cost_(cost), f_(f), g_(g) {}

  /// Works outwards from the flow at `middle`, so that a remote atom cannot cost the others their digits.
  /// Returns the cost of the flows.
  double solve(Index n, Index m, Index middle) const {
    f_[flows_[middle].row] = 0;
    g_[flows_[middle].col] = cost_(flows_[middle].row, flows_[middle].col);
    std::array<Half, 2> halves{};
    parallel_for(2, 2.0 * static_cast<double>(flows_.size()), [&](Index side) {
      if (side == 0) halves[0] = extend(middle, -1, -1);
      if (side == 1) halves[1] = extend(middle, flows_.size(), 1);
    });
    const bool skipped = halves[0].skipped || halves[1].skipped;
    for (Index k = 1; skipped && k < flows_.size(); ++k) settle_between(flows_[k - 1], flows_[k]);
    const Flow first = flows_.front();
    const Flow last = flows_.back();
    settle_sources({0, first.row}, first.col, first.col);
    settle_targets({0, first.col}, 0, 0);
    settle_sources({last.row + 1, n}, last.col, last.col);
    settle_targets({last.col + 1, m}, n - 1, n - 1);
    return halves[0].cost + halves[1].cost + flows_[middle].mass * g_[flows_[middle].col];
  }

 private:
  struct Half {
    double cost;
    bool skipped;  ///< Whether it passed an atom without mass.
  };

  /// Follows the flows after `from` up to `end`.
  [[nodiscard]] Half extend(Index from, Index end, Index step) const {
    const Flow anchor = flows_[from];
    Flow before = anchor;
    double before_cost = cost_(before.row, before.col);
    double f = 0;
    double total = 0;
    bool skipped = false;
    for (Index k = from + step; k != end; k += step) {
      const Flow flow = flows_[k];
      const double cost = cost_(flow.row, flow.col);
      const Index rows = step * (flow.row - before.row);
      const Index cols = step * (flow.col - before.col);
      if (rows + cols == 1) {
        f += static_cast<double>(rows) * (cost - before_cost);
      } else {
        // Nothing ties the two flows together, so f may change by anything in an interval: take the least.
        const double one_end = cost - cost_(before.row, flow.col);
        const double other_end = cost_(flow.row, before.col) - before_cost;
        f += std::clamp(0.0, std::min(one_end, other_end), std::max(one_end, other_end));
        skipped = skipped || rows > 1 || cols > 1;
      }
      // Both halves meet the atoms of the anchor, whose potentials are already set.
      if (flow.row != anchor.row) f_[flow.row] = f;
      if (flow.col != anchor.col) g_[flow.col] = cost - f;
      total += flow.mass * cost;
      before = flow;
      before_cost = cost;
    }
    return {total, skipped};
  }

  /// Atoms without mass get the highest feasible potential, which their neighbours decide.
  void settle_between(Flow before, Flow after) const {
    const Index turn = settle_sources({before.row + 1, after.row}, before.col, after.col);
    settle_targets({before.col + 1, after.col}, turn - 1, std::min<Index>(turn, after.row));
  }

  /// Returns the first of the sources that is held down by the upper target.
  Index settle_sources(Range sources, Index lower, Index upper) const {
    Index turn = sources.begin;
    for (Index i = sources.begin; i < sources.end; ++i) {
      const double by_lower = cost_(i, lower) - g_[lower];
      const double by_upper = cost_(i, upper) - g_[upper];
      f_[i] = std::min(by_lower, by_upper);
      if (by_lower <= by_upper) turn = i + 1;
    }
    return turn;
  }

  void settle_targets(Range targets, Index lower, Index upper) const {
    for (Index j = targets.begin; j < targets.end; ++j) {
      g_[j] = std::min(cost_(lower, j) - f_[lower], cost_(upper, j) - f_[upper]);
    }
  }

  const Flows& flows_;
  Cost cost_;
  double* f_;
  double* g_;
};

/// Writes the potentials of monotone_flows(x, y), by rank, when `shift` is added to every position of x, and
/// returns the cost.
template <std::invocable<double> Power>
double line_potentials(const Line& x, const Line& y, const Flows& flows, Power power, double shift, double* f,
                       double* g) {
  const auto cost = [=](Index i, Index j) { return power(x.position[i] - y.position[j] + shift); };
  const auto below_median = [&](const Flow& flow) { return flow.row < x.median; };
  const Index middle = std::partition_point(flows.begin(), flows.end() - 1, below_median) - flows.begin();
  return LinePotentials{flows, cost, f, g}.solve(x.size, y.size, middle);
}

}  // namespace ot::detail
