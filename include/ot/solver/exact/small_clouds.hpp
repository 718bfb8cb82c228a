// Binds a metric to two small clouds without allocating: the points are copied into buffers that are kept.
#pragma once

#include <ot/cost/point_cost.hpp>

namespace ot::detail {

class SmallClouds {
 public:
  /// Valid until the next bind.
  template <Metric M>
  struct Entries {
    M function;
    const double* sources;
    const double* targets;
    Index dimension;

    [[nodiscard]] const M& metric() const { return function; }
    double operator()(Index i, Index j) const {
      return cost_between(function, sources + i * dimension, targets + j * dimension, dimension);
    }
  };

  template <Metric M, PointMeasure Mu, PointMeasure Nu>
  Entries<M> bind(const M& metric, const Mu& mu, const Nu& nu) {
    require_same_dimension(mu.dimension(), nu.dimension());
    sources_.copy(mu);
    targets_.copy(nu);
    require_cost_range(metric, mu.dimension(), [&](Index k) {
      return std::max(sources_.high[k] - targets_.low[k], targets_.high[k] - sources_.low[k]);
    });
    return {metric, sources_.points.data(), targets_.points.data(), mu.dimension()};
  }

 private:
  struct Cloud {
    Buffer<double> points;
    Buffer<double> low;
    Buffer<double> high;

    template <PointMeasure M>
    void copy(const M& measure) {
      const Index d = measure.dimension();
      points.resize(measure.size() * d);
      auto copied = RowMatrix<double>::Map(points.data(), measure.size(), d);
      copied = measure.points().template cast<double>();
      // Viewed points may have changed since their measure checked them.
      require_finite("points", copied);
      low.assign(d, infinity);
      high.assign(d, -infinity);
      for (Index i = 0; i < measure.size(); ++i) {
        auto lows = Eigen::RowVectorXd::Map(low.data(), d);
        auto highs = Eigen::RowVectorXd::Map(high.data(), d);
        lows = lows.cwiseMin(copied.row(i));
        highs = highs.cwiseMax(copied.row(i));
      }
    }
  };

  Cloud sources_;
  Cloud targets_;
};

}  // namespace ot::detail
