// The first arcs of a pool: each point's lowest reduced costs under an estimate of the optimal potentials.
#pragma once

#include <ot/solver/exact/level.hpp>

namespace ot::detail {

struct Estimate {
  BothSides<Eigen::VectorXd> potentials;
  SideIndex stale = row_side;  ///< The side that is computed afresh from the other.
  bool rough = true;           ///< False for the optimal potentials of a similar problem.
};

/// Raises each row's least value to the mean of its list, which is far less noisy where there is no smooth potential.
/// A list that reaches into huge costs must not count for more than a few typical ones.
inline void smooth_minima(const Pairs& lists, const Eigen::VectorXd& g, Eigen::VectorXd& least) {
  Buffer<double> rises(least.size());
  Buffer<double> counts(least.size());
  for (const Pair& pair : lists) {
    rises[pair.row] += (pair.cost - g[pair.col] - least[pair.row] - rises[pair.row]) / ++counts[pair.row];
  }
  Buffer<double> ranked = rises;
  std::ranges::nth_element(ranked, ranked.begin() + ranked.size() / 2);
  for (Index i = 0; i < least.size(); ++i) least[i] += std::min(rises[i], 4 * ranked[ranked.size() / 2]);
}

/// Pairs between points, some of them twice. The estimate is improved on the way.
inline Pairs seed_pairs(const Level& level, Pricing& by_row, Estimate& estimate) {
  const std::unique_ptr<Pricing> by_column = level.ground->pricing(col_side);
  const Index length = level.ground->is_spatial() ? 6 : Pricing::longest_shortlist;
  BothSides<Pairs> found;
  for (const SideIndex side : {estimate.stale, 1 - estimate.stale}) {
    const Side& own = level.sides[side];
    const Eigen::VectorXd& others = estimate.potentials[1 - side];
    Eigen::VectorXd least = no_threshold(own.points());
    found[side] =
        (side == row_side ? by_row : *by_column).below(least, others.head(level.sides[1 - side].points()), length);
    lower_to(found[side], others, least);
    if (estimate.rough && !level.ground->is_spatial()) smooth_minima(found[side], others, least);
    for (Index k = 0; k < own.points(); ++k) {
      if (own.has_slack()) least[k] = std::min(least[k], own.slack_costs[k] - others[others.size() - 1]);
      estimate.potentials[side][k] = least[k] < forbidding_cost ? least[k] : 0;
    }
  }
  for (Pair& pair : found[col_side]) std::swap(pair.row, pair.col);
  found[row_side].append(found[col_side]);
  return std::move(found[row_side]);
}

}  // namespace ot::detail
