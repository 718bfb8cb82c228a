// The ground of a cost without coordinates. A point's costs to a few landmarks on the other side stand in for them, and
// a coarser point is the heavier of two neighbours, so the cost is only ever asked about the caller's own points.
#pragma once

#include <ot/cost/pricing/make_pricing.hpp>
#include <ot/solver/exact/level.hpp>

namespace ot::detail {

template <BoundCost C>
class SampledGround final : public Ground {
 public:
  /// Its points are the listed rows and columns of `cost`.
  SampledGround(C cost, BothSides<IndexList> picked) : cost_(std::move(cost)), picked_(std::move(picked)) {}

  [[nodiscard]] double operator()(Index i, Index j) const override {
    return cost_(picked_[row_side][i], picked_[col_side][j]);
  }

  [[nodiscard]] bool is_spatial() const override { return false; }

  [[nodiscard]] std::unique_ptr<Pricing> pricing(SideIndex side) const override {
    const C cost = side == row_side ? cost_ : cost_.transposed();
    // Pricing goes in the cost's own order, which is the fast one for data in memory.
    BothSides<IndexList> ascending = picked_;
    BothSides<Relabelling> labels;
    const bool whole = 2 * picked_[row_side].size() * picked_[col_side].size() > cost_.rows() * cost_.cols();
    for (const SideIndex s : {row_side, col_side}) {
      labels[s] = Relabelling::picking(picked_[s], s == row_side ? cost_.rows() : cost_.cols());
      if (whole) continue;
      IndexList order = labels[s].outer_of;
      std::erase(order, -1);
      ascending[s] = gather(picked_[s], order);
      labels[s] = Relabelling::picking(order, order.size()).inverse();
    }
    return std::make_unique<RelabelledPricing>(
        whole ? make_pricing(cost) : make_pricing(cost.subset(ascending[side], ascending[1 - side])),
        std::move(labels[side]), std::move(labels[1 - side]));
  }

  [[nodiscard]] std::unique_ptr<Ground> halved(SideIndex side, const Buffer<double>& shares) const override {
    BothSides<IndexList> picked = picked_;
    picked[side].resize(shares.size());
    for (Index k = 0; k < shares.size(); ++k) picked[side][k] = picked_[side][2 * k + (shares[k] < 0.5 ? 1 : 0)];
    return std::make_unique<SampledGround>(cost_, std::move(picked));
  }

 private:
  C cost_;
  BothSides<IndexList> picked_;
};

/// Puts `rows` in kd order by their costs to landmarks among `cols`. Returns whether that worked: whether neighbours in
/// the order also have similar costs to other landmarks.
template <BoundCost C>
bool order_by_landmarks(const C& cost, IndexList& rows, const IndexList& cols) {
  constexpr Index used = 12;
  constexpr Index held_out = 8;
  Random random(1);
  RowMatrix<double> profiles(rows.size(), used + held_out);
  IndexList landmarks(profiles.cols());
  for (Index& landmark : landmarks) landmark = cols[random.below(cols.size())];
  cost.subset(rows, landmarks).tile({0, rows.size()}, {0, landmarks.size()}, profiles.data(), profiles.cols());
  // A few forbidden or huge entries must not decide the order.
  Buffer<double> sample(512);
  for (double& value : sample) value = profiles.data()[random.below(profiles.size())];
  std::ranges::sort(sample);
  const double spread = sample[384] - sample[128];
  if (!(spread < forbidding_cost)) return false;
  const double ceiling = spread > 0 ? sample[384] + 16 * spread : forbidding_cost;
  const auto centred = [&](Index first, Index count) {
    RowMatrix<double> part = profiles.middleCols(first, count).cwiseMin(ceiling) / (spread > 0 ? spread : 1);
    for (Index i = 0; i < part.rows(); ++i) part.row(i).array() -= part.row(i).mean();
    return part;
  };
  const IndexList order = kd_order(centred(0, used));
  const RowMatrix<double> check = centred(used, held_out);
  double near = 0;
  double far = 0;
  for (Index k = 0; k + 1 < order.size(); k += 2) {
    near += (check.row(order[k]) - check.row(order[k + 1])).squaredNorm();
    far += (check.row(order[k]) - check.row(random.below(order.size()))).squaredNorm();
  }
  rows = gather(rows, order);
  return near <= 0.5 * far;
}

}  // namespace ot::detail
