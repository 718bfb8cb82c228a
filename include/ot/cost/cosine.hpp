// 1 − cos(x, y). It equals the squared distance between x and y scaled to length √½, which is how it is computed:
// small angles keep their digits, and every fast path of SqEuclidean applies.
#pragma once

#include <numbers>
#include <ot/cost/metrics.hpp>

namespace ot {

struct Cosine {
  template <PointMeasure Mu, PointMeasure Nu>
  static detail::PointCost<SqEuclidean> bind(const Mu& mu, const Nu& nu) {
    return detail::bind_metric(SqEuclidean{}, directions("mu", detail::Points::of(mu).matrix()),
                               directions("nu", detail::Points::of(nu).matrix()));
  }

 private:
  static detail::Points directions(std::string_view name, RowMatrix<double> points) {
    for (Index i = 0; i < points.rows(); ++i) {
      const double largest = points.row(i).cwiseAbs().maxCoeff();
      detail::require(largest > 0, "Cosine: point ", i, " of ", name, " is zero: a zero vector has no direction");
      points.row(i) /= largest;
      points.row(i) /= std::numbers::sqrt2 * points.row(i).norm();
    }
    return detail::Points(std::move(points));
  }
};

}  // namespace ot
