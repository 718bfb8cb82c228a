// Solves one linear transport problem: picks the stage and the first basis that suit it, settles the basis, and gives
// the answer in the caller's numbering. Its buffers are kept from one problem to the next.
#pragma once

#include <optional>
#include <ot/solver/exact/cheapest.hpp>
#include <ot/solver/exact/multiscale.hpp>
#include <ot/solver/exact/warm_start.hpp>

namespace ot::detail {

class Simplex {
 public:
  /// A cost that is not a BoundCost is solved in the dense stage, whatever its size.
  template <CostEntries C>
  void solve(const C& cost, const Demands& demands, const WarmStart* warm, Driver& driver, ExactSolution& solution) {
    auto& [rows, cols] = ledger_.rosters;
    rows.enrol(*demands.masses[row_side]);
    cols.enrol(*demands.masses[col_side]);
    bool dense = true;
    if constexpr (BoundCost<C>) {
      dense = DenseStage::suits(rows.nodes(), cols.nodes());
      if (!dense) solve_with_pool(arrange(cost, ledger_.rosters), demands, warm, driver);
    }
    if (dense) {
      solve_dense([&](Index i, Index j) { return cost(rows.members[i], cols.members[j]); }, demands, warm, driver);
    }
    ledger_.read(demands, settlement_.edges(), settlement_.potentials(), solution);
    complete_potentials(cost, demands, solution);
  }

 private:
  template <CostEntries Entries>
  void solve_dense(const Entries& entries, const Demands& demands, const WarmStart* warm, Driver& driver) {
    ledger_.write_sides(demands, sides_);
    earlier_.read(warm, ledger_, demands, [&](Index i, Index j) { return node_cost(sides_, entries, i, j); });
    perturb(sides_);
    Edges& edges = dense_.start(sides_, entries, earlier_.edges());
    const double stand_in = replace_forbidden(edges);
    basis_.assign(sides_, edges);
    settlement_.settle(dense_, basis_, sides_, stand_in, demands.noise, {&driver, ledger_.scale()});
  }

  void solve_with_pool(Arrangement arrangement, const Demands& demands, const WarmStart* warm, Driver& driver) {
    Level level{std::move(arrangement.ground), {}};
    ledger_.write_sides(demands, level.sides);
    if (DenseStage::suits(level.rows(), level.cols())) return solve_dense(*level.ground, demands, warm, driver);
    const RoundMonitor monitor{&driver, ledger_.scale()};
    const double weights_changed =
        earlier_.read(warm, ledger_, demands, [&](Index i, Index j) { return level.cost(i, j); });

    std::optional<PoolStage> stage;
    Edges edges;
    if (!arrangement.coarsens || weights_changed < 0.02) {
      stage.emplace(level, Estimate{first_estimate(level, ledger_, warm), row_side, warm == nullptr});
      // Once the points have moved by more than their spacing, coarser levels give the better start.
      if (!arrangement.coarsens || stage->share_in_pool(earlier_.edges()) > 0.9) {
        edges = stage->greedy_start(earlier_.edges());
        MassScale::perturb(edges, 1, &Edge::flow);
      }
    }
    if (edges.empty()) {
      stage.reset();
      perturb(level.sides);
      Start start = multiscale_start(level, monitor);
      stage.emplace(level, Estimate{std::move(start.potentials), 1 - larger_side(level)});
      edges = std::move(start.edges);
    }
    const double stand_in = replace_forbidden(edges);
    basis_.assign(level.sides, edges);
    edges = {};
    stage->approach(basis_, monitor);
    settlement_.settle(*stage, basis_, level.sides, stand_in, demands.noise, monitor);
  }

  static void perturb(BothSides<Side>& sides) {
    for (const SideIndex side : {row_side, col_side}) MassScale::perturb(sides[side].supplies, side);
  }

  /// Gives each point of zero weight the largest feasible potential, or zero if nothing bounds it.
  template <CostEntries C>
  void complete_potentials(const C& cost, const Demands& demands, ExactSolution& solution) {
    for (const SideIndex side : {row_side, col_side}) {
      Buffer<double>& own = solution.potentials[side];
      if (ledger_.rosters[side].members.size() == own.size()) continue;
      Buffer<double>& other = known_ = solution.potentials[1 - side];
      std::ranges::replace(other, infinity, -infinity);
      const auto limit = [&](Index i) { return (*demands.masses[side])[i] == 0 ? infinity : -infinity; };
      visit_cheapest(cost, side, own.size(), limit, other,
                     [&](const Pair& pair) { own[pair.row] = pair.cost - other[pair.col]; });
      for (Index i = 0; i < own.size(); ++i) {
        if (limit(i) < 0) continue;
        if (demands.has_slack()) own[i] = std::min(own[i], demands.unmoved_costs[side][i] + solution.premiums[side]);
        if (own[i] >= forbidding_cost / 2) own[i] = 0;
      }
    }
  }

  Ledger ledger_;
  BothSides<Side> sides_;
  DenseStage dense_;
  Basis basis_;
  Settlement settlement_;
  EarlierPlan earlier_;
  Buffer<double> known_;
};

}  // namespace ot::detail
