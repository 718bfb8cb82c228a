// Which of the caller's points stand behind each node of the simplex. Points of zero weight have no node, and points
// with the same coordinates share one.
#pragma once

#include <ot/core/group.hpp>
#include <ot/solver/exact/listed_ground.hpp>
#include <ot/solver/exact/point_ground.hpp>
#include <ot/solver/exact/sampled_ground.hpp>

namespace ot::detail {

/// Node k stands for members[starts[k]] up to members[starts[k + 1]].
struct Roster {
  IndexList members;
  IndexList starts;

  /// One node for each positive mass.
  void enrol(const Eigen::VectorXd& masses) {
    members.clear();
    starts.assign(1, 0);
    for (Index i = 0; i < masses.size(); ++i) {
      if (masses[i] == 0) continue;
      members.push_back(i);
      starts.push_back(members.size());
    }
  }

  [[nodiscard]] Index nodes() const { return starts.size() - 1; }
  [[nodiscard]] Index first(Index node) const { return members[starts[node]]; }

  [[nodiscard]] IndexList firsts() const {
    IndexList points(nodes());
    for (Index node = 0; node < nodes(); ++node) points[node] = first(node);
    return points;
  }
};

/// For each member, the number of its group of equal points. `firsts` gets one member of each group.
inline IndexList group_equal_points(const Points& points, const IndexList& members, IndexList& firsts) {
  const Index d = points.dimension();
  const auto slots = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(2 * members.size())));
  Buffer<std::int32_t> table(slots, -1);
  IndexList group_of(points.size());
  for (const Index i : members) {
    const double* x = points.point(i);
    std::uint64_t hash = 0;
    // Adding zero makes −0 hash like 0.
    for (Index k = 0; k < d; ++k) hash = std::rotl(hash, 23) * 31 + std::bit_cast<std::uint64_t>(x[k] + 0.0);
    Index slot = static_cast<Index>(Random(hash).bits() >> 1U) & (slots - 1);
    while (table[slot] >= 0 && !std::equal(x, x + d, points.point(firsts[table[slot]])))
      slot = (slot + 1) & (slots - 1);
    if (table[slot] < 0) {
      table[slot] = static_cast<std::int32_t>(firsts.size());
      firsts.push_back(i);
    }
    group_of[i] = table[slot];
  }
  return group_of;
}

/// Merges equal points, puts the nodes in kd order, and returns their coordinates.
inline Points arrange_points(const Points& points, Roster& roster) {
  IndexList firsts;
  const IndexList group_of = group_equal_points(points, roster.members, firsts);
  const IndexList order = kd_order(firsts.size() == points.size() ? points.matrix() : points.subset(firsts).matrix());
  const IndexList node_of = Relabelling::picking(order, order.size()).outer_of;
  const IndexList members = roster.members;
  group_by(members, order.size(), [&](Index i) { return node_of[group_of[i]]; }, roster.members, roster.starts);
  return points.subset(gather(firsts, order));
}

struct Arrangement {
  std::unique_ptr<Ground> ground;
  bool coarsens = false;  ///< Whether neighbours in the order of the nodes have similar costs.
};

/// Orders the nodes of two freshly enrolled rosters to suit the cost.
template <BoundCost C>
Arrangement arrange(const C& cost, BothSides<Roster>& rosters) {
  IndexList& rows = rosters[row_side].members;
  IndexList& cols = rosters[col_side].members;
  // A side much smaller than the other is hardly coarsened, so its order does not matter.
  const bool rows_fit = order_by_landmarks(cost, rows, cols) || 16 * rows.size() < cols.size();
  const bool cols_fit = order_by_landmarks(cost.transposed(), cols, rows) || 16 * cols.size() < rows.size();
  return {std::make_unique<SampledGround<C>>(cost, BothSides<IndexList>{rows, cols}), rows_fit && cols_fit};
}

inline Arrangement arrange(const ListedCost& cost, BothSides<Roster>& rosters) {
  IndexList& rows = rosters[row_side].members;
  IndexList& cols = rosters[col_side].members;
  const RowMatrix<double> coordinates = hop_coordinates(cost.subset(rows, cols));
  rows = gather(rows, kd_order(coordinates.topRows(rows.size())));
  cols = gather(cols, kd_order(coordinates.bottomRows(cols.size())));
  const ListedCost arranged = cost.subset(rows, cols);
  const bool spatial = shrinks_when_joined(arranged);
  return {std::make_unique<ListedGround>(arranged, spatial), spatial};
}

template <Metric M>
Arrangement arrange(const PointCost<M>& cost, BothSides<Roster>& rosters) {
  BothSides<Points> points{cost.sources(), cost.targets()};
  // Sorting is parallel in itself once it is large.
  const Index size = std::max(cost.rows(), cost.cols());
  parallel_for(2, size < 50'000 ? 100.0 * static_cast<double>(size) : 0, [&](Index task) {
    const auto side = static_cast<SideIndex>(task);
    points[side] = arrange_points(points[side], rosters[side]);
  });
  const PointCost<M> arranged(cost.metric(), points[row_side], points[col_side]);
  if constexpr (SeparableMetric<M>) {
    // Per-axis pricing visits empty cells too, so it is for grids that are well filled.
    if (is_between_grids(cost) && 4 * (arranged.rows() + arranged.cols()) > cost.rows() + cost.cols()) {
      BothSides<IndexList> cells{rosters[row_side].firsts(), rosters[col_side].firsts()};
      return {std::make_unique<GridGround<M>>(arranged, cost, std::move(cells)), true};
    }
  }
  return {std::make_unique<PointGround<M>>(arranged), true};
}

}  // namespace ot::detail
