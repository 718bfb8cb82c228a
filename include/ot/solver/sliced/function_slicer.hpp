// The Slicer for a user's projection. Derivatives that it does not supply are taken by central differences.
#pragma once

#include <ot/solver/sliced/slicer.hpp>

namespace ot::detail {

template <Real T, Projection G>
class Slicer {
 public:
  Slicer(G function, Index dimension) : function_(std::move(function)), parameters_(dimension) {
    if constexpr (requires { function_.parameters(dimension); }) {
      parameters_ = Count{function_.parameters(dimension)}.at_least(1, "the projection's parameters()");
    }
  }

  [[nodiscard]] Index parameters() const { return parameters_; }

  void project(const RowTile<T>& tile, RowTile<T>&, const SharedMatrix<T>& directions, Range which, T* out,
               Index stride) const {
    for (Index c = which.begin; c < which.end; ++c) {
      for_each_point(tile, &directions(0, c), [&](Index r, Wide& x, Wide& theta) {
        out[(c - which.begin) * stride + r] = static_cast<T>(value(x, theta));
      });
    }
  }

  void pull_to_direction(const RowTile<T>& tile, const T* direction, const TileColumn<T>& slopes,
                         double* gradient) const {
    for_each_point(tile, direction, [&](Index r, Wide& x, Wide& theta) {
      Wide derivative;
      if constexpr (requires { function_.direction_gradient(view_of(x), view_of(theta)); }) {
        derivative = checked(function_.direction_gradient(view_of(x), view_of(theta)), parameters_);
      } else {
        derivative = differentiate(theta, 1, x, theta);
      }
      Wide::Map(gradient, parameters_) += static_cast<double>(slopes[r]) * derivative;
    });
  }

  void pull_to_points(const RowTile<T>& tile, const T* direction, const TileColumn<T>& slopes,
                      RowTile<T>& gradients) const {
    for_each_point(tile, direction, [&](Index r, Wide& x, Wide& theta) {
      Wide derivative;
      if constexpr (requires { function_.point_gradient(view_of(x), view_of(theta)); }) {
        derivative = checked(function_.point_gradient(view_of(x), view_of(theta)), x.size());
      } else {
        derivative = differentiate(x, typical_size(tile), x, theta);
      }
      for (Index k = 0; k < x.size(); ++k) gradients.column(k)[r] += slopes[r] * static_cast<T>(derivative[k]);
    });
  }

 private:
  using Wide = Vector<std::common_type_t<T, double>>;

  static PointView<double> view_of(const Wide& vector) { return {vector.data(), vector.size()}; }

  static Wide checked(Wide gradient, Index size) {
    require(gradient.size() == size, "the projection's gradient has size ", gradient.size(), ": it must be ", size);
    require_finite("the projection's gradient", gradient);
    return gradient;
  }

  /// The scale of a difference step: the median size of the points, so that an outlier does not set it.
  static double typical_size(const RowTile<T>& tile) {
    TileColumn<T> sizes = TileColumn<T>::Zero();
    for (Index k = 0; k < tile.cols(); ++k) sizes = sizes.max(column_of(tile, k).abs());
    const auto end = std::remove(sizes.begin(), sizes.end(), T{0});
    if (end == sizes.begin()) return 1;
    const auto middle = sizes.begin() + (end - sizes.begin()) / 2;
    std::nth_element(sizes.begin(), middle, end);
    return *middle;
  }

  template <class Visit>
  void for_each_point(const RowTile<T>& tile, const T* direction, const Visit& visit) const {
    Wide theta = Vector<T>::Map(direction, parameters_).template cast<double>();
    Wide x(tile.cols());
    for (Index r = 0; r < tile.rows(); ++r) {
      for (Index k = 0; k < x.size(); ++k) x[k] = tile.column(k)[r];
      visit(r, x, theta);
    }
  }

  [[nodiscard]] double value(const Wide& x, const Wide& theta) const {
    const auto result = static_cast<double>(function_(view_of(x), view_of(theta)));
    require(std::isfinite(result), "the projection returned ", result, ": it must return finite numbers");
    return result;
  }

  /// `varied` is x or θ, and is left as it was.
  Wide differentiate(Wide& varied, double scale, const Wide& x, const Wide& theta) const {
    Wide derivative(varied.size());
    for (Index k = 0; k < varied.size(); ++k) {
      const double at = varied[k];
      const double step = 0x1p-18 * std::max(scale, std::abs(at));
      varied[k] = at + step;
      const double above = value(x, theta);
      varied[k] = at - step;
      derivative[k] = (above - value(x, theta)) / (2 * step);
      varied[k] = at;
    }
    return derivative;
  }

  G function_;
  Index parameters_;
};

}  // namespace ot::detail
