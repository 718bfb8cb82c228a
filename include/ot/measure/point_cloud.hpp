// Weighted points, one per row.
#pragma once

#include <ot/measure/weights.hpp>

namespace ot {

template <Real T>
class PointCloud : public detail::Weighted<T> {
  using Base = detail::Weighted<T>;

 public:
  /// Uniform weights with total 1.
  template <MatrixInput X>
  explicit PointCloud(X&& points) : Base("PointCloud", points.rows()), points_(std::forward<X>(points)) {
    check();
  }

  template <MatrixInput X, MatrixInput A>
  PointCloud(X&& points, const A& weights)
      : Base("PointCloud", Base::as_vector("PointCloud", weights)), points_(std::forward<X>(points)) {
    check();
  }

  [[nodiscard]] MatrixMap<T> points() const { return points_.map(); }
  [[nodiscard]] Index dimension() const { return points_.cols(); }

  /// The same measure with total mass 1.
  [[nodiscard]] PointCloud normalized() const {
    PointCloud result = *this;
    result.normalize();
    return result;
  }

 private:
  void check() const {
    detail::require(points_.rows() == this->size(), "PointCloud: points has ", points_.rows(),
                    " rows but weights has size ", this->size(), ": each row is one point and needs one weight");
    detail::require(dimension() > 0, "PointCloud: points has 0 columns: the dimension must be at least 1");
    detail::require_finite("PointCloud: points", points());
  }

  SharedMatrix<T> points_;
};

template <MatrixInput X>
PointCloud(X&&) -> PointCloud<RealOf<X>>;
template <MatrixInput X, MatrixInput A>
PointCloud(X&&, const A&) -> PointCloud<RealOf<X>>;

}  // namespace ot
