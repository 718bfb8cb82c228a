// Pricing in low dimension. A pack of neighbouring rows descends a kd-tree of the columns together, and skips every
// cell in which a lower bound on Cᵢⱼ − gⱼ rules out all of them. It is right in any order, and fast in kd order.
#pragma once

#include <ot/cost/metrics.hpp>
#include <ot/cost/pricing/kd_cells.hpp>
#include <ot/cost/pricing/shortlist.hpp>

namespace ot::detail {

/// The minimum over the box of ‖x − y‖² less the curved roof, one axis at a time.
template <std::size_t D>
simd::Doubles cell_bound(SqEuclidean /*metric*/, const KdCell<D>& cell, const std::array<simd::Doubles, D>& x) {
  simd::Doubles bound = simd::broadcast(-cell.height);
  for (std::size_t k = 0; k < D; ++k) {
    const simd::Doubles offset = x[k] - cell.centre[k];
    const simd::Doubles u = simd::clamp((offset + offset + cell.slope[k]) * cell.softness, cell.radius[k]);
    bound += (offset - u) * (offset - u) - u * (cell.slope[k] + cell.curvature * u);
  }
  return bound;
}

/// On each axis |x − y| less a plane is least at x or at an end of the box.
template <std::size_t D>
simd::Doubles cell_bound(Manhattan /*metric*/, const KdCell<D>& cell, const std::array<simd::Doubles, D>& x) {
  simd::Doubles sloped = simd::broadcast(-cell.height);
  simd::Doubles flat = simd::broadcast(-cell.peak);
  for (std::size_t k = 0; k < D; ++k) {
    const simd::Doubles offset = x[k] - cell.centre[k];
    const simd::Doubles nearest = simd::clamp(offset, cell.radius[k]);
    const simd::Doubles distance = simd::abs(offset - nearest);
    const double uphill = std::copysign(cell.radius[k], cell.slope[k]);
    sloped += simd::min(distance - cell.slope[k] * nearest, simd::abs(offset - uphill) - cell.slope[k] * uphill);
    flat += distance;
  }
  return simd::max(sloped, flat);
}

/// The cost of the nearest point of the box under the flat roof; and, for a convex cost, its tangent plane at the
/// centre under the sloped one.
template <RadialMetric M, std::size_t D>
simd::Doubles cell_bound(const M& metric, const KdCell<D>& cell, const std::array<simd::Doubles, D>& x) {
  simd::Doubles to_box{};
  simd::Doubles to_centre{};
  for (std::size_t k = 0; k < D; ++k) {
    const simd::Doubles offset = x[k] - cell.centre[k];
    to_box += M::term(offset - simd::clamp(offset, cell.radius[k]));
    to_centre += M::term(offset);
  }
  const simd::Doubles flat = metric.finish(to_box) - cell.peak;
  if (metric.power() < 1) return flat;
  const simd::Doubles cost = metric.finish(to_centre);
  const simd::Doubles pull = metric.power() * cost / simd::max(to_centre, simd::broadcast(1e-300));
  simd::Doubles sloped = cost - cell.height;
  for (std::size_t k = 0; k < D; ++k) {
    sloped -= simd::abs(pull * (x[k] - cell.centre[k]) + cell.slope[k]) * cell.radius[k];
  }
  return simd::max(sloped, flat);
}

/// For points of at most D dimensions.
template <Metric M, std::size_t D>
class KdPricing final : public Pricing {
 public:
  explicit KdPricing(const PointCost<M>& cost) : cost_(cost), cells_(cost.targets(), std::same_as<M, SqEuclidean>) {}

  Pairs below(const Eigen::VectorXd& f, const Eigen::VectorXd& g, Index most) override {
    cells_.cover(g);
    return collect_pairs(f.size(), 128, 60, [&](Range rows, Pairs& found) {
      Shortlist list;
      found.reserve(most * rows.size());
      for (Index first = rows.begin; first < rows.end; first += Shortlist::width) {
        list.reset(f, first, most);
        search(KdCells<D>::position(cost_.sources(), first), g, list);
        list.flush(found);
      }
      fill_costs(cost_, found);
    });
  }

 private:
  using Position = typename KdCells<D>::Position;

  struct Postponed {
    simd::Doubles bound;
    Index cell;
  };

  void search(const Position& x, const Eigen::VectorXd& g, Shortlist& list) const {
    std::array<Postponed, 32> stack;  // NOLINT(*-member-init): written before it is read, in the innermost loop.
    std::size_t depth = 0;
    Postponed next{simd::broadcast(-infinity), 0};
    while (true) {
      const unsigned open = simd::lanes_below(next.bound, list.limit());
      const KdCell<D>& cell = cells_[next.cell];
      if (open != 0 && cell.children != 0) {
        stack[depth] = {cell_bound(cost_.metric(), cells_[cell.children], x), cell.children};
        stack[depth + 1] = {cell_bound(cost_.metric(), cells_[cell.children + 1], x), cell.children + 1};
        // The first open row chooses the way, so rows that go to different places are each served in turn.
        const bool left_first = (simd::lanes_below(stack[depth].bound, stack[depth + 1].bound) & open & -open) != 0;
        next = stack[depth + (left_first ? 0 : 1)];
        stack[depth] = stack[depth + (left_first ? 1 : 0)];
        depth += simd::lanes_below(stack[depth].bound, list.limit()) != 0 ? 1U : 0U;
        continue;
      }
      if (open != 0) scan_leaf(cell, x, g, list);
      if (depth == 0) return;
      next = stack[--depth];
    }
  }

  void scan_leaf(const KdCell<D>& cell, const Position& x, const Eigen::VectorXd& g, Shortlist& list) const {
    const Index dimension = cost_.dimension();
    const double* y = cost_.targets().point(cell.begin);
    std::array<simd::Doubles, KdCells<D>::leaf_size> values;  // NOLINT(*-member-init): as above.
    const simd::Doubles limit = list.limit();
    unsigned hits = 0;
    for (Index c = 0; c < cell.end - cell.begin; ++c, y += dimension) {
      simd::Doubles sum = M::term(x[0] - y[0]);
      for (std::size_t k = 1; k < D; ++k) {
        if (static_cast<Index>(k) < dimension) sum += M::term(x[k] - y[k]);
      }
      const simd::Doubles value = cost_.metric().finish(sum) - g[cell.begin + c];
      values[static_cast<std::size_t>(c)] = value;
      hits |= (simd::lanes_below(value, limit) != 0 ? 1U : 0U) << c;
    }
    simd::for_each_lane(hits, [&](Index c) { list.offer(values[static_cast<std::size_t>(c)], cell.begin + c); });
  }

  PointCost<M> cost_;
  KdCells<D> cells_;
};

}  // namespace ot::detail
