// Translates between the caller's points and weights and the nodes and integer supplies of the simplex.
#pragma once

#include <ot/plan/sparse_plan.hpp>
#include <ot/solver/exact/roster.hpp>

namespace ot::detail {

/// The masses of a problem, and what it costs to leave them unmoved where that is allowed.
struct Demands {
  BothSides<const Eigen::VectorXd*> masses{};
  BothSides<double> factors{1, 1};  ///< Reconcile the totals.
  double total = 0;                 ///< At least either total.
  double noise = 0;                 ///< The mass that rounding of the weights can account for.

  BothSides<Buffer<double>> unmoved_costs;  ///< By point; empty if all mass must move.
  double exact_mass = 0;                    ///< If positive, exactly this much moves.

  [[nodiscard]] bool has_slack() const { return !unmoved_costs[row_side].empty(); }
  [[nodiscard]] double mass(SideIndex side, Index point) const { return (*masses[side])[point] * factors[side]; }
};

/// A plan and potentials in the caller's numbering.
struct ExactSolution {
  Flows flows;
  BothSides<Buffer<double>> unmoved;
  BothSides<Buffer<double>> potentials;
  BothSides<double> premiums{};  ///< A potential is at most its unmoved cost plus its side's.
  double cost = 0;               ///< Of the flows alone.
  double lost = 0;               ///< Mass that is neither moved nor unmoved: rounding noise, if converged.
};

class Ledger {
 public:
  BothSides<Roster> rosters;

  [[nodiscard]] const MassScale& scale() const { return scale_; }

  /// Writes the supplies, unperturbed, and the slack costs of the rosters' nodes.
  void write_sides(const Demands& demands, BothSides<Side>& sides) {
    scale_ = MassScale(demands.total);
    BothSides<Quanta> totals{};
    for (const SideIndex side : {row_side, col_side}) {
      left_[side].clear();
      for (const Index point : rosters[side].members) {
        totals[side] += left_[side].emplace_back(scale_.quantise(demands.mass(side, point)));
      }
    }
    if (!demands.has_slack()) *std::ranges::max_element(left_[col_side]) += totals[row_side] - totals[col_side];
    const Quanta moved = std::min({scale_.quantise(demands.exact_mass), totals[row_side], totals[col_side]});
    for (const SideIndex side : {row_side, col_side}) {
      const Roster& roster = rosters[side];
      auto& [supplies, slack_costs] = sides[side];
      supplies.assign(roster.nodes(), 0);
      slack_costs.clear();
      for (Index node = 0; node < roster.nodes(); ++node) {
        for (Index k = roster.starts[node]; k < roster.starts[node + 1]; ++k) supplies[node] += left_[side][k];
        if (demands.has_slack()) slack_costs.push_back(demands.unmoved_costs[side][roster.first(node)]);
      }
      if (!demands.has_slack()) continue;
      // Flow between the two slack nodes is mass that moves beyond `moved`.
      supplies.push_back(totals[1 - side] - moved);
      slack_costs.push_back(demands.exact_mass > 0 ? infinity : 0);
    }
  }

  /// The node of each of the caller's points; −1 for those without.
  void number_points(SideIndex side, Index points, IndexList& node_of) const {
    const Roster& roster = rosters[side];
    node_of.assign(points, -1);
    for (Index node = 0; node < roster.nodes(); ++node) {
      for (Index k = roster.starts[node]; k < roster.starts[node + 1]; ++k) node_of[roster.members[k]] = node;
    }
  }

  /// Shares the flows and potentials of the nodes among their members. Points without a node get the potential +∞.
  void read(const Demands& demands, const Edges& edges, const Buffer<double>& potentials, ExactSolution& solution) {
    solution.premiums = {};
    if (demands.has_slack()) solution.premiums = {-potentials.back(), -potentials[rosters[row_side].nodes()]};
    // Unless a mass is set, the premiums should cancel; they may not if nothing moves.
    const double lift = demands.exact_mass > 0 ? 0 : -(solution.premiums[row_side] + solution.premiums[col_side]);
    solution.premiums[col_side] += lift;
    for (const SideIndex side : {row_side, col_side}) {
      const Roster& roster = rosters[side];
      const Index first = side == row_side ? 0 : rosters[row_side].nodes() + (demands.has_slack() ? 1 : 0);
      solution.unmoved[side].assign(demands.masses[side]->size(), 0);
      solution.potentials[side].assign(demands.masses[side]->size(), infinity);
      for (Index node = 0; node < roster.nodes(); ++node) {
        for (Index k = roster.starts[node]; k < roster.starts[node + 1]; ++k) {
          solution.potentials[side][roster.members[k]] = potentials[first + node] + (side == col_side ? lift : 0);
        }
      }
      next_[side] = roster.starts;
    }
    solution.flows.clear();
    solution.flows.reserve(demands.masses[row_side]->size() + demands.masses[col_side]->size());
    solution.lost = 0;
    AccurateSum cost;
    for (const Edge& edge : edges) share(demands, edge, solution, cost);
    solution.cost = cost.value();
  }

 private:
  void share(const Demands& demands, const Edge& edge, ExactSolution& solution, AccurateSum& cost) {
    const BothSides<bool> real{edge.pair.row < rosters[row_side].nodes(), edge.pair.col < rosters[col_side].nodes()};
    if (!real[row_side] && !real[col_side]) {
      if (edge.pair.cost == infinity) solution.lost += scale_.mass(edge.flow);
      return;
    }
    for (Quanta flow = MassScale::unperturbed(edge.flow); flow > 0;) {
      Quanta part = flow;
      for (const SideIndex side : {row_side, col_side}) {
        if (real[side]) part = std::min(part, left_[side][next_[side][end_of(edge.pair, side)]]);
      }
      flow -= part;
      BothSides<Index> points{};
      double lighter = infinity;
      for (const SideIndex side : {row_side, col_side}) {
        if (!real[side]) continue;
        Index& member = next_[side][end_of(edge.pair, side)];
        points[side] = rosters[side].members[member];
        lighter = std::min(lighter, demands.mass(side, points[side]));
        left_[side][member] -= part;
        if (left_[side][member] == 0) ++member;
      }
      const double mass = std::min(scale_.mass(part), lighter);
      const bool crumb = mass <= 4 * machine_epsilon * demands.total && mass <= 1e-9 * lighter;
      if (crumb || edge.pair.cost == infinity) {
        solution.lost += mass;
      } else if (real[row_side] && real[col_side]) {
        solution.flows.push_back(flow_at(points[row_side], points[col_side], mass));
        cost += mass * edge.pair.cost;
      } else {
        const SideIndex side = real[row_side] ? row_side : col_side;
        solution.unmoved[side][points[side]] += mass;
      }
    }
  }

  MassScale scale_;
  BothSides<Buffer<Quanta>> left_;  // By member: the mass not yet shared out.
  BothSides<IndexList> next_;       // By node: its first member with mass left.
};

}  // namespace ot::detail
