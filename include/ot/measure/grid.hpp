// Weights on a regular grid of one to three axes. Cells are numbered with the last axis running fastest, so cell
// (r, c) of an image has the flat index r · cols + c.
#pragma once

#include <ot/core/options.hpp>
#include <ot/measure/weights.hpp>

namespace ot {

/// Cell k of an axis lies at origin + k · spacing.
struct Axis {
  Axis(Count cells, Number step = 1, Number start = 0)
      : size(cells.at_least(1, "Axis: size")), spacing(step.positive("Axis: spacing")), origin(start) {
    detail::require(std::isfinite(position(size)), "Axis: origin is ", origin,
                    ": every cell's position must be finite");
  }

  [[nodiscard]] double position(Index k) const { return origin + static_cast<double>(k) * spacing; }
  bool operator==(const Axis&) const = default;

  Index size;
  double spacing;
  double origin;
};

template <Real T>
class Grid : public detail::Weighted<T> {
  using Base = detail::Weighted<T>;

 public:
  /// An image with cell (r, c) at (r, c) · spacing. An Eigen vector type gives a one-dimensional grid.
  template <MatrixInput X>
  explicit Grid(const X& image, Number spacing = 1) : Base("Grid", SharedMatrix<T>(image)) {
    if constexpr (requires { requires X::IsVectorAtCompileTime != 0; }) {
      axes_ = {Axis{this->size(), spacing}};
    } else {
      axes_ = {Axis{image.rows(), spacing}, Axis{image.cols(), spacing}};
    }
  }

  /// Any axes. `values` is read row by row: a flat vector, or a matrix with one column per cell of the last axis.
  template <MatrixInput X>
  Grid(const X& values, std::vector<Axis> axes) : Base("Grid", SharedMatrix<T>(values)), axes_(std::move(axes)) {
    detail::require(dimension() >= 1 && dimension() <= 3, "Grid: there are ", dimension(), " axes: give 1 to 3");
    double cells = 1;
    for (const Axis& axis : axes_) cells *= static_cast<double>(axis.size);
    detail::require(cells == static_cast<double>(this->size()), "Grid: the axes span ", cells,
                    " cells but values has size ", this->size(), ": each cell needs one value");
    detail::require(values.rows() == 1 || values.cols() == 1 || values.cols() == axes_.back().size, "Grid: values has ",
                    values.cols(), " columns but the last axis has size ", axes_.back().size, ": they must agree");
  }

  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  [[nodiscard]] Index dimension() const { return std::ssize(axes_); }

  /// The position of every cell, one per row, computed on each call.
  template <Real U = T>
  [[nodiscard]] Matrix<U> points() const {
    Matrix<U> positions(this->size(), dimension());
    Index repeat = this->size();
    Index column = 0;
    for (const Axis& axis : axes_) {
      repeat /= axis.size;
      for (Index cell = 0, k = 0; cell < this->size(); cell += repeat, k = k + 1 == axis.size ? 0 : k + 1) {
        std::fill_n(&positions(cell, column), repeat, static_cast<U>(axis.position(k)));
      }
      ++column;
    }
    return positions;
  }

  /// The same measure with total mass 1.
  [[nodiscard]] Grid normalized() const {
    Grid result = *this;
    result.normalize();
    return result;
  }

 private:
  std::vector<Axis> axes_;
};

template <MatrixInput X, class... Layout>
Grid(const X&, Layout...) -> Grid<RealOf<X>>;
template <MatrixInput X>
Grid(const X&, std::vector<Axis>) -> Grid<RealOf<X>>;

template <class M>
concept GridMeasure = std::same_as<M, Grid<typename M::Scalar>>;

}  // namespace ot
