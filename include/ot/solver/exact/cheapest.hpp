// The cheapest pair of some of the points: by pricing, or by a plain loop where that is quicker and allocates nothing.
#pragma once

#include <ot/cost/pricing/make_pricing.hpp>
#include <ot/solver/exact/level.hpp>

namespace ot::detail {

/// Each row's cheapest pair below f, by pricing only the rows and columns whose potentials are not −∞.
template <BoundCost C>
Pairs price_cheapest(const C& cost, const Eigen::VectorXd& f, const Eigen::VectorXd& g) {
  const IndexList rows = support_of((f.array() > -infinity).cast<double>());
  const IndexList cols = support_of((g.array() > -infinity).cast<double>());
  Pairs pairs = make_pricing(cost.subset(rows, cols))->below(gather(f, rows), gather(g, cols), 1);
  for (Pair& pair : pairs) pair = pair_at(rows[pair.row], cols[pair.col], pair.cost);
  return pairs;
}

/// Calls visit(pair) with the cheapest Cᵢⱼ − gⱼ below limit(i) of each point on `side`, which is the pair's row.
template <CostEntries C, std::invocable<Index> Limit, std::invocable<const Pair&> Visit>
void visit_cheapest(const C& cost, SideIndex side, Index points, const Limit& limit, const Buffer<double>& g,
                    const Visit& visit) {
  if constexpr (BoundCost<C>) {
    const auto f = Eigen::VectorXd::NullaryExpr(points, [&](Index i) { return limit(i); });
    if ((f.array() > -infinity).count() * g.size() > 40'000) {
      const C oriented = side == row_side ? cost : cost.transposed();
      std::ranges::for_each(price_cheapest(oriented, f, Eigen::VectorXd::Map(g.data(), g.size())), visit);
      return;
    }
  }
  for (Index i = 0; i < points; ++i) {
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
