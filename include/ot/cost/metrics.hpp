// The built-in costs between points.
#pragma once

#include <ot/core/options.hpp>
#include <ot/core/simd_math.hpp>
#include <ot/cost/point_cost.hpp>

namespace ot {
namespace detail {

/// The term of every cost that is a function of the Euclidean distance.
struct SquaredDifferences {
  template <simd::Value V>
  static V term(V difference) {
    return difference * difference;
  }
};

}  // namespace detail

/// ‖x − y‖², the default.
struct SqEuclidean : detail::SquaredDifferences {
  template <detail::simd::Value V>
  static V finish(V sum) {
    return sum;
  }
  static constexpr double power() { return 2; }
};

/// ‖x − y‖.
struct Euclidean : detail::SquaredDifferences {
  template <detail::simd::Value V>
  static V finish(V sum) {
    return detail::simd::sqrt(sum);
  }
  static constexpr double power() { return 1; }
};

/// ‖x − y‖ᵖ, for any p > 0.
class EuclideanPower : public detail::SquaredDifferences {
 public:
  explicit EuclideanPower(Number p) : power_(p.positive("EuclideanPower: p")) {}

  template <detail::simd::Value V>
  [[nodiscard]] V finish(V sum) const {
    if (power_ == 2) return sum;
    if (power_ == 1) return detail::simd::sqrt(sum);
    if (power_ == 3) return sum * detail::simd::sqrt(sum);
    if (power_ == 4) return sum * sum;
    return detail::simd::pow(sum, power_ / 2);
  }
  [[nodiscard]] double power() const { return power_; }

 private:
  double power_;
};

/// Σₖ |xₖ − yₖ|.
struct Manhattan {
  template <detail::simd::Value V>
  static V term(V difference) {
    return detail::simd::abs(difference);
  }
  template <detail::simd::Value V>
  static V finish(V sum) {
    return sum;
  }
  static constexpr double power() { return 1; }
};

/// A power of the Euclidean distance.
template <class M>
concept RadialMetric = Metric<M> && std::derived_from<M, detail::SquaredDifferences>;

/// A sum over the axes, which grids can take one axis at a time.
template <class M>
concept SeparableMetric = std::same_as<M, SqEuclidean> || std::same_as<M, Manhattan>;

}  // namespace ot
