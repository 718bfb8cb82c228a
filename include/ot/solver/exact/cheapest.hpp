// The cheapest pair of some of the points: by pricing, or by a plain loop where that is quicker and allocates nothing.
#pragma once

#include <ot/cost/pricing/make_pricing.hpp>
#include <ot/solver/exact/level.hpp>

namespace ot::detail {

/// Calls visit(pair) with the cheapest Cᵢⱼ − gⱼ below limit(i) of each point on `side`.
template <CostEntries C, std::invocable<Index> Limit, std::invocable<const Pair&> Visit>
void visit_cheapest(const C& cost, SideIndex side, Index points, const Limit& limit, const Buffer<double>& g,
                    const Visit& visit) {
  Index asked = 0;
  for (Index i = 0; i < points; ++i) asked += static_cast<Index>(limit(i) > -infinity);
  if constexpr (BoundCost<C>) {
    if (asked * g.size() > 40'000) {
      IndexList rows;
      IndexList cols;
      for (Index i = 0; i < points; ++i) {
        if (limit(i) > -infinity) rows.push_back(i);
      }
      for (Index j = 0; j < g.size(); ++j) {
        if (g[j] > -infinity) cols.push_back(j);
      }
      const auto part = (side == row_side ? cost : cost.transposed()).subset(rows, cols);
      const auto f = Eigen::VectorXd::NullaryExpr(rows.size(), [&](Index k) { return limit(rows[k]); });
      for (const Pair& pair :
           make_pricing(part)->below(f, Eigen::VectorXd::Map(gather(g, cols).data(), cols.size()), 1)) {
        visit(pair_at(rows[pair.row], cols[pair.col], pair.cost));
      }
      return;
    }
  }
  for (Index i = 0; asked > 0 && i < points; ++i) {
    double least = limit(i);
    Pair best{.col = -1};
    for (Index j = 0; least > -infinity && j < g.size(); ++j) {
      const double value = side == row_side ? cost(i, j) : cost(j, i);
      if (value - g[j] < least) best = pair_at(i, j, value);
      least = std::min(least, value - g[j]);
    }
    if (best.col >= 0) visit(best);
  }
}

}  // namespace ot::detail
