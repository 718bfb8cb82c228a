// The ground of a metric between points in kd order. A coarser point is the centre of mass of two neighbours.
#pragma once

#include <ot/cost/pricing/make_pricing.hpp>
#include <ot/solver/exact/level.hpp>

namespace ot::detail {

inline Points centres_of_pairs(const Points& points, const Buffer<double>& shares) {
  RowMatrix<double> centres(shares.size(), points.dimension());
  for (Index k = 0; k < shares.size(); ++k) {
    const double* first = points.point(2 * k);
    const double* second = points.point(std::min(2 * k + 1, points.size() - 1));
    for (Index axis = 0; axis < points.dimension(); ++axis) {
      centres(k, axis) = second[axis] + shares[k] * (first[axis] - second[axis]);
    }
  }
  return Points(std::move(centres));
}

template <Metric M>
class PointGround : public Ground {
 public:
  explicit PointGround(PointCost<M> cost) : cost_(std::move(cost)) {}

  [[nodiscard]] double operator()(Index i, Index j) const override { return cost_(i, j); }

  [[nodiscard]] bool is_spatial() const override { return kd_tree_pays(cost_.dimension(), cost_.cols()); }

  [[nodiscard]] std::unique_ptr<Pricing> pricing(SideIndex side) const override {
    return make_ordered_pricing(side == row_side ? cost_ : cost_.transposed());
  }

  [[nodiscard]] std::unique_ptr<Ground> halved(SideIndex side, const Buffer<double>& shares) const override {
    BothSides<Points> points{cost_.sources(), cost_.targets()};
    points[side] = centres_of_pairs(points[side], shares);
    return std::make_unique<PointGround>(PointCost<M>(cost_.metric(), points[row_side], points[col_side]));
  }

 private:
  PointCost<M> cost_;
};

/// The finest ground between two grids, whose points are the occupied cells. It prices one axis at a time.
template <SeparableMetric M>
class GridGround final : public PointGround<M> {
 public:
  /// Point k of a side is cell cells[side][k] of `grids`.
  GridGround(PointCost<M> points, PointCost<M> grids, BothSides<IndexList> cells)
      : PointGround<M>(std::move(points)), grids_(std::move(grids)), cells_(std::move(cells)) {}

  [[nodiscard]] std::unique_ptr<Pricing> pricing(SideIndex side) const override {
    const PointCost<M> grids = side == row_side ? grids_ : grids_.transposed();
    const Relabelling rows = Relabelling::picking(cells_[side], grids.rows());
    const Relabelling cols = Relabelling::picking(cells_[1 - side], grids.cols());
    const auto lists = [this, side, rows, cols] {
      return std::make_unique<RelabelledPricing>(PointGround<M>::pricing(side), rows.inverse(), cols.inverse());
    };
    return std::make_unique<RelabelledPricing>(std::make_unique<GridPricing<M>>(grids, lists), rows, cols);
  }

 private:
  PointCost<M> grids_;
  BothSides<IndexList> cells_;
};

}  // namespace ot::detail
