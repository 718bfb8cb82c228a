// Transport on a tree where mass may be left behind at a price ρ a unit, in O(N log² N) (Sato, Yamada and Kashima,
// 2020). The dual maximises Σ φᵥ (aᵥ − bᵥ) over potentials within ±ρ that change by at most its length along each
// edge. The best value of a subtree is concave in the potential of its top, and is built from the leaves upwards.
#pragma once

#include <ot/cost/tree.hpp>
#include <ot/solver/closed_form/slope_changes.hpp>

namespace ot::detail {

/// The optimal φ, given the supply and the demand of each node.
inline Buffer<double> bounded_tree_potentials(const Tree& tree, const Buffer<double>& supply,
                                              const Buffer<double>& demand, double rho) {
  struct Concave {
    double first_slope = 0;  // At −ρ.
    SlopeChanges::Set corners = SlopeChanges::none;
  };
  SlopeChanges sets;
  Buffer<Concave> values(tree.size());
  Buffer<double> potentials(tree.size());
  // Cuts the function of a node at its maximum, and notes where that is.
  const auto cut_at_peak = [&](Index node) -> SlopeChanges::Halves {
    const double slope = values[node].first_slope + (supply[node] - demand[node]);
    const SlopeChanges::Set corners = values[node].corners;
    const double last_slope = slope - sets.total_drop(corners);
    if (slope <= 0) {
      potentials[node] = -rho;
      return {SlopeChanges::none, sets.append(sets.corner(-rho, -slope), corners)};
    }
    if (last_slope >= 0) {
      potentials[node] = rho;
      return {sets.append(corners, sets.corner(rho, last_slope)), SlopeChanges::none};
    }
    const SlopeChanges::Halves halves = sets.split_after(corners, slope);
    potentials[node] = std::clamp(sets.last_position(halves.low), -rho, rho);
    return halves;
  };
  // Seen from the parent, the peak becomes a plateau as wide as twice the edge.
  tree.for_each_upwards([&](Index node, Index parent, double length) {
    const SlopeChanges::Halves halves = cut_at_peak(node);
    sets.slide(halves.low, -length);
    sets.slide(halves.high, length);
    const SlopeChanges::Set rising = sets.split_at(halves.low, -rho).high;
    const SlopeChanges::Set falling = sets.split_at(halves.high, rho).low;
    values[parent].first_slope += sets.total_drop(rising);
    values[parent].corners = sets.unite(values[parent].corners, sets.append(rising, falling));
  });
  cut_at_peak(tree.root());
  tree.for_each_downwards([&](Index node, Index parent, double length) {
    potentials[node] = std::clamp(potentials[node], potentials[parent] - length, potentials[parent] + length);
  });
  return potentials;
}

struct UnbalancedFlows {
  Buffer<double> flows;    ///< Up the edge of each node.
  Buffer<double> surplus;  ///< The supply that each node keeps, or minus the demand that it goes without.
};

/// Flows that fit optimal potentials: mass moves only along edges where φ falls by the whole length, and is left
/// behind only where φ is ±ρ, all to within `tolerance`.
inline UnbalancedFlows complementary_flows(const Tree& tree, const Buffer<double>& supply, const Buffer<double>& demand,
                                           const Buffer<double>& potentials, double rho, double tolerance) {
  struct Interval {
    double low = 0;
    double high = 0;
  };
  const auto surplus_of = [&](Index node) {
    return Interval{potentials[node] <= tolerance - rho ? -demand[node] : 0,
                    potentials[node] >= rho - tolerance ? supply[node] : 0};
  };
  // What each subtree can send up, before and after its edge has a say.
  Buffer<Interval> offered(tree.size());
  Buffer<Interval> allowed(tree.size());
  for (Index node = 0; node < tree.size(); ++node) {
    const double excess = supply[node] - demand[node];
    offered[node] = {excess - surplus_of(node).high, excess - surplus_of(node).low};
  }
  tree.for_each_upwards([&](Index node, Index parent, double length) {
    const double fall = potentials[node] - potentials[parent];
    const double least = fall <= tolerance - length ? -infinity : 0;
    const double most = fall >= length - tolerance ? infinity : 0;
    allowed[node] = {std::clamp(offered[node].low, least, most), std::clamp(offered[node].high, least, most)};
    offered[parent].low += allowed[node].low;
    offered[parent].high += allowed[node].high;
  });

  // Every node starts from the low end of all its intervals, and raises them in turn until it sends what it must.
  UnbalancedFlows result{Buffer<double>(tree.size()), Buffer<double>(tree.size())};
  Buffer<double> missing(tree.size());
  const auto raise = [&](Index node, Interval interval) {
    const double step = std::clamp(missing[node], 0.0, interval.high - interval.low);
    missing[node] -= step;
    return std::min(interval.low + step, interval.high);
  };
  const auto send = [&](Index node, double flow) {
    result.flows[node] = flow;
    missing[node] = flow - offered[node].low;
    result.surplus[node] = -raise(node, {-surplus_of(node).high, -surplus_of(node).low});
  };
  send(tree.root(), 0);
  tree.for_each_downwards([&](Index node, Index parent, double) { send(node, raise(parent, allowed[node])); });
  return result;
}

}  // namespace ot::detail
