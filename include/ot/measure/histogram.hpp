// Weights without positions, for costs that are given as data.
#pragma once

#include <ot/measure/weights.hpp>

namespace ot {

template <Real T>
class Histogram : public detail::Weighted<T> {
  using Base = detail::Weighted<T>;

 public:
  template <MatrixInput A>
  explicit Histogram(const A& weights) : Base("Histogram", Base::as_vector("Histogram", weights)) {}

  /// `count` equal weights with total 1.
  static Histogram uniform(Index count) { return Histogram(count); }

  /// The same measure with total mass 1.
  [[nodiscard]] Histogram normalized() const {
    Histogram result = *this;
    result.normalize();
    return result;
  }

 private:
  explicit Histogram(Index count) : Base("Histogram", count) {}
};

template <MatrixInput A>
Histogram(const A&) -> Histogram<RealOf<A>>;

}  // namespace ot
