// Carries the plan and the potentials of an earlier problem over to the nodes of today's.
#pragma once

#include <ot/solver/exact/ledger.hpp>
#include <span>

namespace ot::detail {

/// The plan and the potentials of an earlier problem with the same sizes.
struct WarmStart {
  std::span<const Flow> flows;
  BothSides<std::span<const double>> potentials;
};

class EarlierPlan {
 public:
  [[nodiscard]] const Edges& edges() const { return edges_; }

  /// Lists the earlier plan's edges at today's costs. Returns the share of the mass that they no longer account for.
  template <CostEntries Cost>
  double read(const WarmStart* warm, const Ledger& ledger, const Demands& demands, const Cost& cost) {
    edges_.clear();
    if (warm == nullptr) return infinity;
    for (const SideIndex side : {row_side, col_side}) {
      ledger.number_points(side, demands.masses[side]->size(), node_of_[side]);
      unplanned_[side].assign(ledger.rosters[side].nodes(), 0);
      for (const Index point : ledger.rosters[side].members) {
        unplanned_[side][node_of_[side][point]] += demands.mass(side, point);
      }
    }
    const auto add = [&](Index i, Index j) { edges_.push_back({pair_at(i, j, cost(i, j)), 0}); };
    for (const Flow& flow : warm->flows) {
      const Index i = node_of_[row_side][flow.row];
      const Index j = node_of_[col_side][flow.col];
      if (i < 0 || j < 0) continue;
      unplanned_[row_side][i] -= flow.mass;
      unplanned_[col_side][j] -= flow.mass;
      add(i, j);
    }
    // Points that share a node may have had the same partners.
    const auto ends = [](const Edge& edge) { return std::pair(edge.pair.row, edge.pair.col); };
    std::ranges::sort(edges_, {}, ends);
    edges_.erase(std::ranges::unique(edges_, {}, ends).begin(), edges_.end());
    double changed = 0;
    for (const SideIndex side : {row_side, col_side}) {
      const Index slack = ledger.rosters[1 - side].nodes();
      for (Index node = 0; node < unplanned_[side].size(); ++node) {
        if (demands.has_slack() && unplanned_[side][node] > demands.noise) {
          side == row_side ? add(node, slack) : add(slack, node);
        } else {
          changed += std::abs(unplanned_[side][node]);
        }
      }
    }
    return edges_.empty() ? infinity : changed / demands.total;
  }

 private:
  Edges edges_;
  BothSides<IndexList> node_of_;
  BothSides<Buffer<double>> unplanned_;
};

/// The earlier potentials, or else the cheapest cost of each column.
inline BothSides<Eigen::VectorXd> first_estimate(const Level& level, const Ledger& ledger, const WarmStart* warm) {
  BothSides<Eigen::VectorXd> estimate{Eigen::VectorXd::Zero(level.rows()), Eigen::VectorXd::Zero(level.cols())};
  if (warm == nullptr) {
    if (level.sides[row_side].has_slack()) return estimate;
    for (const Pair& pair : level.ground->pricing(col_side)->below(no_threshold(level.cols()), estimate[row_side], 1)) {
      if (pair.cost < forbidding_cost) estimate[col_side][pair.row] = pair.cost;
    }
    return estimate;
  }
  for (const SideIndex side : {row_side, col_side}) {
    const Side& own = level.sides[side];
    double slack = infinity;
    for (Index node = 0; node < own.points(); ++node) {
      estimate[side][node] = warm->potentials[side][static_cast<std::size_t>(ledger.rosters[side].first(node))];
      if (own.has_slack()) slack = std::min(slack, own.slack_costs[node] - estimate[side][node]);
    }
    if (own.has_slack()) estimate[1 - side].tail<1>()[0] = slack;
  }
  return estimate;
}

}  // namespace ot::detail
