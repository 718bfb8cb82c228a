// Chooses the pricing that fits a bound cost, and builds the c-transform on it.
#pragma once

#include <ot/cost/pricing/gemm_pricing.hpp>
#include <ot/cost/pricing/grid_pricing.hpp>
#include <ot/cost/pricing/kd_pricing.hpp>
#include <ot/cost/pricing/listed_pricing.hpp>
#include <ot/cost/saturated.hpp>

namespace ot::detail {

/// A kd-tree pays once there are enough points to cut every axis a few times.
inline bool kd_tree_pays(Index dimension, Index points) {
  return dimension <= 3 || (dimension <= 6 && points >= Index{4} << (2 * dimension));
}

/// For points that the caller has put in kd order.
template <Metric M>
std::unique_ptr<Pricing> make_ordered_pricing(const PointCost<M>& cost) {
  if (cost.dimension() <= 2) return std::make_unique<KdPricing<M, 2>>(cost);
  if (cost.dimension() == 3) return std::make_unique<KdPricing<M, 3>>(cost);
  if (kd_tree_pays(cost.dimension(), cost.cols())) return std::make_unique<KdPricing<M, 6>>(cost);
  if constexpr (RadialMetric<M>) {
    return std::make_unique<GemmPricing<M>>(cost);
  } else {
    return std::make_unique<StreamedPricing<PointCost<M>>>(cost);
  }
}

template <Metric M>
std::unique_ptr<Pricing> make_cloud_pricing(const PointCost<M>& cost) {
  if (!kd_tree_pays(cost.dimension(), cost.cols())) return make_ordered_pricing(cost);
  const IndexList rows = kd_order(cost.sources().matrix());
  const IndexList cols = kd_order(cost.targets().matrix());
  return std::make_unique<RelabelledPricing>(make_ordered_pricing(cost.subset(rows, cols)),
                                             Relabelling::picking(rows, cost.rows()).inverse(),
                                             Relabelling::picking(cols, cost.cols()).inverse());
}

template <Metric M>
bool is_between_grids(const PointCost<M>& cost) {
  return !cost.sources().grid_axes().empty() && !cost.targets().grid_axes().empty();
}

template <Metric M>
std::unique_ptr<Pricing> make_pricing(const PointCost<M>& cost) {
  if constexpr (SeparableMetric<M>) {
    if (is_between_grids(cost))
      return std::make_unique<GridPricing<M>>(cost, [cost] { return make_cloud_pricing(cost); });
  }
  return make_cloud_pricing(cost);
}

inline std::unique_ptr<Pricing> make_pricing(const ListedCost& cost) { return std::make_unique<ListedPricing>(cost); }

template <BoundCost C>
std::unique_ptr<Pricing> make_pricing(const C& cost) {
  return std::make_unique<StreamedPricing<C>>(cost);
}

/// fᵢ = minⱼ Cᵢⱼ − gⱼ; +∞ for a row with no allowed pair.
template <BoundCost C>
Eigen::VectorXd row_minima(const C& cost, const Eigen::VectorXd& g) {
  if constexpr (is_capped_cost<C>) {
    return row_minima(cost.inner, g).cwiseMin(cost.cap - g.maxCoeff());
  } else {
    Eigen::VectorXd f = no_threshold(cost.rows());
    lower_to(make_pricing(cost)->below(f, g, 1), g, f);
    return f;
  }
}

}  // namespace ot::detail
