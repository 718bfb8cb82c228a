// A cost between two clouds that can also be evaluated at other points, such as landmarks. Its type is hidden, so the
// adaptors are compiled once for all costs.
#pragma once

#include <ot/cost/bind.hpp>
#include <ot/cost/cost_block.hpp>
#include <ot/cost/listed_cost.hpp>
#include <ot/cost/metrics.hpp>
#include <ot/measure/point_cloud.hpp>

namespace ot::detail {

struct CloudCost {
  Points sources;
  Points targets;
  std::function<CostBlock(const Points&, const Points&)> between;
  bool squared_euclidean = false;
};

/// `bound` is `cost` bound to the two measures.
template <class C, BoundCost Bound, PointMeasure Mu, PointMeasure Nu>
CloudCost cloud_cost([[maybe_unused]] const C& cost, [[maybe_unused]] const Bound& bound, [[maybe_unused]] const Mu& mu,
                     [[maybe_unused]] const Nu& nu) {
  if constexpr (is_point_cost<Bound>) {
    const auto between = [metric = bound.metric()](const Points& x, const Points& y) {
      return CostBlock(Bound(metric, x, y));
    };
    return {bound.sources(), bound.targets(), between, std::same_as<Bound, PointCost<SqEuclidean>>};
  } else {
    using Cloud = PointCloud<CommonScalar<Mu, Nu>>;
    const auto between = [cost](const Points& x, const Points& y) {
      return CostBlock(bind_cost(cost, Cloud(x.matrix()), Cloud(y.matrix())));
    };
    require_same_dimension(mu.dimension(), nu.dimension());
    return {Points::of(mu), Points::of(nu), between};
  }
}

/// What every adaptor holds: the cost that it approximates, and its options.
template <std::copy_constructible C, class Options>
class Adaptor {
 public:
  using Scalar = typename CostScalar<C>::Type;

  Adaptor(C cost, Options options) : cost_(std::move(cost)), options_(options) {}

  [[nodiscard]] const C& cost() const { return cost_; }
  [[nodiscard]] const Options& options() const { return options_; }

  /// The entries of the exact cost.
  template <PointMeasure Mu, PointMeasure Nu>
    requires CostBetween<C, Mu, Nu>
  [[nodiscard]] auto bind(const Mu& mu, const Nu& nu) const {
    return bind_cost(cost_, mu, nu);
  }

 private:
  C cost_;
  Options options_;
};

}  // namespace ot::detail
