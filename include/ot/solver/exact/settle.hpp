// Forbidden and huge costs in the basis. A tree may need such an arc to stay connected; it then gets a moderate
// stand-in cost, so that it does not blur the potentials. Stand-ins only lower costs, so if they end up without flow
// the plan is optimal and the potentials are feasible for the true costs. If not, they are raised.
#pragma once

#include <ot/solver/exact/rounds.hpp>

namespace ot::detail {

/// A simplex over one level, with the true costs of its nodes.
template <class S>
concept Stage = requires(S& stage, Basis& basis, const RoundMonitor& monitor, Buffer<double>& potentials, Index i) {
  { stage.cost(i, i) } -> std::same_as<double>;
  stage.optimise(basis, monitor);
  { stage.make_feasible(potentials) } -> std::same_as<bool>;
  stage.restore_costs();
};

/// Gives forbidden edges a stand-in cost above the others, and returns it.
inline double replace_forbidden(Edges& edges) {
  double largest = 0;
  for (const Edge& edge : edges) {
    if (edge.pair.cost < forbidding_cost) largest = std::max(largest, std::abs(edge.pair.cost));
  }
  const double stand_in = largest > 0 ? 4 * largest : 1;
  for (Edge& edge : edges) edge.pair.cost = edge.pair.cost < forbidding_cost ? edge.pair.cost : stand_in;
  return stand_in;
}

/// An optimal basis, or the one reached when the run was interrupted.
class Settlement {
 public:
  /// `noise` is the mass that rounding of the weights can account for.
  template <Stage S>
  void settle(S& stage, Basis& basis, const BothSides<Side>& sides, double stand_in, double noise,
              const RoundMonitor& monitor) {
    const Index rows = sides[row_side].nodes();
    for (bool raised = false, lowered = false;;) {
      stage.optimise(basis, monitor);
      basis.copy_edges(rows, edges_);
      const Survey survey = take_survey(stage, sides, noise, monitor.scale);
      if (monitor.interrupted()) break;
      if (survey.forbidden_flow > noise || survey.stand_in_used) {
        if (survey.forbidden_flow > noise) require_way_around(stage, basis, sides, survey.forbidden_flow);
        stand_in = std::min(1024 * (stand_in > 0 ? stand_in : survey.least_true_cost * 0x1p-40), forbidding_cost);
        raised = lowered;
      } else if (!raised && survey.largest_idle_cost > 1e4 * survey.mean_cost) {
        stand_in = 100 * survey.mean_cost;
        lowered = true;
      } else {
        break;
      }
      for (Index e = 0; e < edges_.size(); ++e) {
        if (is_stand_in(e) || idle_[e] != 0) edges_[e].pair.cost = std::min(true_costs_[e], stand_in);
      }
      basis.assign(sides, edges_);
      stage.restore_costs();
    }
    basis.refresh_potentials();
    potentials_ = basis.potentials();
    if (monitor.interrupted()) stage.make_feasible(potentials_);
    for (Index e = 0; e < edges_.size(); ++e) {
      const bool dropped = is_stand_in(e) && (idle_[e] != 0 || true_costs_[e] >= forbidding_cost);
      edges_[e].pair.cost = dropped ? infinity : true_costs_[e];
    }
  }

  /// With their true costs; +∞ marks an edge whose flow is to be dropped.
  [[nodiscard]] const Edges& edges() const { return edges_; }
  /// f then g, feasible for all pairs.
  [[nodiscard]] const Buffer<double>& potentials() const { return potentials_; }

 private:
  struct Survey {
    double forbidden_flow = 0;
    bool stand_in_used = false;
    double least_true_cost = 0x1p40;  // Among the stand-ins in use.
    double mean_cost = 0;
    double largest_idle_cost = 0;
  };

  [[nodiscard]] bool is_stand_in(Index e) const { return edges_[e].pair.cost < true_costs_[e]; }

  template <Stage S>
  Survey take_survey(const S& stage, const BothSides<Side>& sides, double noise, const MassScale& scale) {
    Survey survey;
    double moved = 0;
    true_costs_.resize(edges_.size());
    idle_.resize(edges_.size());
    for (Index e = 0; e < edges_.size(); ++e) {
      const auto& [pair, flow] = edges_[e];
      const double mass = scale.mass(flow);
      const double cost = true_costs_[e] = stage.cost(pair.row, pair.col);
      // The whole weight of a light point is not noise, however small.
      const Quanta lighter = std::min(sides[row_side].supplies[pair.row], sides[col_side].supplies[pair.col]);
      idle_[e] = static_cast<char>(mass == 0 || (mass <= noise && flow <= lighter >> 10));
      if (cost >= forbidding_cost) survey.forbidden_flow += mass;
      if (idle_[e] != 0) {
        survey.largest_idle_cost = std::max(survey.largest_idle_cost, pair.cost);
      } else if (cost < forbidding_cost) {
        moved += mass;
        survey.mean_cost += mass * std::abs(cost);
        survey.stand_in_used = survey.stand_in_used || is_stand_in(e);
        if (is_stand_in(e)) survey.least_true_cost = std::min(survey.least_true_cost, cost);
      }
    }
    if (moved > 0) survey.mean_cost /= moved;
    return survey;
  }

  /// Throws Infeasible if the flow on forbidden edges is the least possible: if the basis is optimal when they cost
  /// everything and all allowed pairs nothing.
  template <Stage S>
  void require_way_around(S& stage, Basis& basis, const BothSides<Side>& sides, double stuck) {
    Edges marked = edges_;
    for (Index e = 0; e < marked.size(); ++e) marked[e].pair.cost = true_costs_[e] >= forbidding_cost ? 1 : 0;
    basis.assign(sides, marked);
    basis.refresh_potentials();
    potentials_ = basis.potentials();
    // Rows sit half a step low, so that only a whole step counts whatever the sign of an allowed cost.
    for (Index node = 0; node < potentials_.size(); ++node) {
      potentials_[node] = (potentials_[node] - (node < sides[row_side].nodes() ? 0.5 : 0)) * 2 * forbidding_cost;
    }
    if (stage.make_feasible(potentials_)) return;
    throw Infeasible(
        message("the problem is infeasible: a mass of ", stuck,
                " can only move through forbidden pairs; allow more pairs, or use Partial or TV marginals"));
  }

  Edges edges_;
  Buffer<double> true_costs_;
  Buffer<char> idle_;  // Whether an edge's flow is rounding noise.
  Buffer<double> potentials_;
};

}  // namespace ot::detail
