// Coordinates in double, laid out for cost evaluation: point by point for single entries, and axis by axis for SIMD.
#pragma once

#include <memory>
#include <ot/core/simd.hpp>
#include <ot/measure/grid.hpp>

namespace ot::detail {

class Points {
 public:
  /// `axes` are those of the grid whose cells these are, if any.
  explicit Points(RowMatrix<double> coordinates, std::vector<Axis> axes = {})
      : count_(coordinates.rows()),
        dimension_(coordinates.cols()),
        // An odd number of cache lines keeps the axes out of each other's cache sets.
        axis_stride_((divide_up(count_ + padding, 8) | 1) * 8) {
    Data data{std::move(coordinates), Eigen::VectorXd(axis_stride_ * dimension_), std::move(axes)};
    for (Index first = 0; first < axis_stride_; first += 8) {
      for (Index k = 0; k < dimension_; ++k) {
        for (Index i = first; i < first + 8; ++i) {
          data.by_axis[k * axis_stride_ + i] = data.by_point(std::min(i, count_ - 1), k);
        }
      }
    }
    data_ = std::make_shared<const Data>(std::move(data));
    by_point_ = data_->by_point.data();
    by_axis_ = data_->by_axis.data();
  }

  template <PointMeasure M>
  static Points of(const M& measure) {
    if constexpr (GridMeasure<M>) {
      return Points(measure.template points<double>(), measure.axes());
    } else {
      // Viewed points may have changed since their measure checked them.
      require_finite("points", measure.points());
      return Points(measure.points().template cast<double>());
    }
  }

  /// Each axis repeats its last point this often, so that whole packs can be read past the end.
  static constexpr Index padding = 32;

  [[nodiscard]] Index size() const { return count_; }
  [[nodiscard]] Index dimension() const { return dimension_; }
  [[nodiscard]] const double* point(Index i) const { return by_point_ + i * dimension_; }
  [[nodiscard]] const double* axis(Index k) const { return by_axis_ + k * axis_stride_; }
  [[nodiscard]] const RowMatrix<double>& matrix() const { return data_->by_point; }

  /// Empty unless the points are all the cells of a grid, in its order.
  [[nodiscard]] const std::vector<Axis>& grid_axes() const { return data_->axes; }

  [[nodiscard]] Points subset(const IndexList& indices) const {
    RowMatrix<double> picked(indices.size(), dimension_);
    for (Index i = 0; i < indices.size(); ++i) std::copy_n(point(indices[i]), dimension_, &picked(i, 0));
    return Points(std::move(picked));
  }

 private:
  struct Data {
    RowMatrix<double> by_point;
    Eigen::VectorXd by_axis;
    std::vector<Axis> axes;
  };

  std::shared_ptr<const Data> data_;
  const double* by_point_ = nullptr;
  const double* by_axis_ = nullptr;
  Index count_;
  Index dimension_;
  Index axis_stride_;
};

}  // namespace ot::detail
