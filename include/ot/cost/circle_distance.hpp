// The length of the shorter arc between two points of a circle, to a power: for angles, hues and times of day.
#pragma once

#include <memory>
#include <ot/core/options.hpp>
#include <ot/measure/grid.hpp>

namespace ot {
namespace detail {

/// The positions of a one-dimensional measure in double.
template <PointMeasure M>
Eigen::VectorXd line_positions(std::string_view owner, const M& measure) {
  require(measure.dimension() == 1, owner, ": the points have dimension ", measure.dimension(),
          ": they must be one-dimensional, one point per row");
  if constexpr (GridMeasure<M>) {
    return measure.template points<double>();
  } else {
    require_finite("points", measure.points());
    return measure.points().template cast<double>();
  }
}

}  // namespace detail

class CircleDistance {
 public:
  /// Positions are taken modulo `period`: 2π for radians, 24 for hours.
  explicit CircleDistance(Number period, Number p = 1)
      : period_(period.positive("CircleDistance: period")), power_(p.positive("CircleDistance: p")) {}

  [[nodiscard]] double period() const { return period_; }
  [[nodiscard]] double power() const { return power_; }

  /// The positions of a measure, brought within half a period of zero without rounding.
  template <PointMeasure M>
  [[nodiscard]] auto wrapped(const M& measure) const {
    auto positions = detail::line_positions("CircleDistance", measure);
    for (double& position : positions) {
      if (std::abs(position) > 1.5 * period_) position = std::fmod(position, period_);
      if (std::abs(position) > 0.5 * period_) position -= std::copysign(period_, position);
    }
    return positions;
  }

  template <PointMeasure Mu, PointMeasure Nu>
  [[nodiscard]] auto bind(const Mu& mu, const Nu& nu) const {
    return [*this, x = wrapped(mu), y = wrapped(nu)](Index i, Index j) {
      const double apart = std::abs(x[i] - y[j]);
      const double arc = std::min(apart, period_ - apart);
      return power_ == 1 ? arc : power_ == 2 ? arc * arc : std::pow(arc, power_);
    };
  }

 private:
  double period_;
  double power_;
};

}  // namespace ot
