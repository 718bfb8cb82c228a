// A projection at work on one tile of points. Each Slicer has
//   parameters()                                  the size of θ,
//   project(tile, spare, directions, which, out, stride)   g(x, θ) for the columns `which` of `directions`,
//   pull_to_direction(tile, θ, slopes, gradient)  which adds Σᵢ slopesᵢ ∂g(xᵢ, θ)/∂θ, and
//   pull_to_points(tile, θ, slopes, gradients)    which adds slopesᵢ ∂g(xᵢ, θ)/∂x to row i.
#pragma once

#include <ot/core/product.hpp>
#include <ot/solver/sliced/projections.hpp>

namespace ot::detail {

/// One number for each row of a tile.
template <Real T>
using TileColumn = Eigen::Array<T, RowTile<T>::height, 1>;

template <class Tile>
auto column_of(Tile& tile, Index k) {
  return TileColumn<std::remove_cvref_t<decltype(*tile.column(k))>>::Map(tile.column(k));
}

template <Real T, Projection G>
class Slicer;

template <Real T>
class Slicer<T, LinearProjection> {
 public:
  Slicer(LinearProjection, Index dimension) : dimension_(dimension) {}

  [[nodiscard]] Index parameters() const { return dimension_; }

  void project(const RowTile<T>& tile, RowTile<T>&, const SharedMatrix<T>& directions, Range which, T* out,
               Index stride) const {
    tile.multiply(directions, which, out, stride);
  }

  void pull_to_direction(const RowTile<T>& tile, const T*, const TileColumn<T>& slopes, double* gradient) const {
    for (Index k = 0; k < dimension_; ++k) gradient[k] += (slopes * column_of(tile, k)).sum();
  }

  void pull_to_points(const RowTile<T>&, const T* theta, const TileColumn<T>& slopes, RowTile<T>& gradients) const {
    for (Index k = 0; k < dimension_; ++k) column_of(gradients, k) += theta[k] * slopes;
  }

 private:
  Index dimension_;
};

template <Real T>
class Slicer<T, PolynomialProjection> {
 public:
  Slicer(PolynomialProjection projection, Index dimension) : degree_(projection.degree()) {
    constexpr Index most = 200'000;
    double count = 1;
    for (Index k = 1; k <= degree_; ++k) count *= static_cast<double>(dimension - 1 + k) / static_cast<double>(k);
    require(count <= most, "PolynomialProjection: degree ", degree_, " in dimension ", dimension, " has ",
            std::round(count), " monomials, and the limit is ", most, ": lower the degree, or use CircularProjection");
    for (IndexList axes(degree_);;) {
      axes_.append(axes);
      const auto last = std::find(axes.begin(), axes.end(), dimension - 1);
      if (last == axes.begin()) break;
      std::fill(last - 1, axes.end(), *(last - 1) + 1);
    }
  }

  [[nodiscard]] Index parameters() const { return axes_.size() / degree_; }

  void project(const RowTile<T>& tile, RowTile<T>& monomials, const SharedMatrix<T>& directions, Range which, T* out,
               Index stride) const {
    monomials.reshape(tile.rows(), parameters());
    for (Index q = 0; q < parameters(); ++q) column_of(monomials, q) = monomial(tile, q);
    monomials.multiply(directions, which, out, stride);
  }

  void pull_to_direction(const RowTile<T>& tile, const T*, const TileColumn<T>& slopes, double* gradient) const {
    for (Index q = 0; q < parameters(); ++q) gradient[q] += (slopes * monomial(tile, q)).sum();
  }

  void pull_to_points(const RowTile<T>& tile, const T* theta, const TileColumn<T>& slopes,
                      RowTile<T>& gradients) const {
    for (Index q = 0; q < parameters(); ++q) {
      for (Index factor = 0; factor < degree_; ++factor) {
        column_of(gradients, axes_[q * degree_ + factor]) += theta[q] * slopes * monomial(tile, q, factor);
      }
    }
  }

 private:
  [[nodiscard]] TileColumn<T> monomial(const RowTile<T>& tile, Index q, Index left_out = -1) const {
    TileColumn<T> value = TileColumn<T>::Ones();
    for (Index factor = 0; factor < degree_; ++factor) {
      if (factor != left_out) value *= column_of(tile, axes_[q * degree_ + factor]);
    }
    return value;
  }

  Index degree_;
  IndexList axes_;  // The axis of each factor of each monomial.
};

template <Real T>
class Slicer<T, CircularProjection> {
 public:
  Slicer(CircularProjection projection, Index dimension)
      : radius_(static_cast<T>(projection.radius())), dimension_(dimension) {}

  [[nodiscard]] Index parameters() const { return dimension_; }

  void project(const RowTile<T>& tile, RowTile<T>&, const SharedMatrix<T>& directions, Range which, T* out,
               Index stride) const {
    for (Index c = which.begin; c < which.end; ++c) {
      std::copy_n(distances(tile, &directions(0, c)).data(), tile.rows(), out + (c - which.begin) * stride);
    }
  }

  void pull_to_direction(const RowTile<T>& tile, const T* theta, const TileColumn<T>& slopes, double* gradient) const {
    const TileColumn<T> pull = per_distance(tile, theta, slopes);
    for (Index k = 0; k < dimension_; ++k) gradient[k] -= radius_ * (pull * offsets(tile, theta, k)).sum();
  }

  void pull_to_points(const RowTile<T>& tile, const T* theta, const TileColumn<T>& slopes,
                      RowTile<T>& gradients) const {
    const TileColumn<T> pull = per_distance(tile, theta, slopes);
    for (Index k = 0; k < dimension_; ++k) column_of(gradients, k) += pull * offsets(tile, theta, k);
  }

 private:
  [[nodiscard]] TileColumn<T> offsets(const RowTile<T>& tile, const T* theta, Index k) const {
    return column_of(tile, k) - radius_ * theta[k];
  }

  [[nodiscard]] TileColumn<T> distances(const RowTile<T>& tile, const T* theta) const {
    TileColumn<T> sums = TileColumn<T>::Zero();
    for (Index k = 0; k < dimension_; ++k) sums += offsets(tile, theta, k).square();
    // Eigen's own square root is approximate in some builds.
    for (Index r = 0; r < sums.size(); r += simd::lanes<double>) {
      simd::store_doubles(&sums[r], simd::sqrt(simd::load_doubles(&sums[r])));
    }
    return sums;
  }

  [[nodiscard]] TileColumn<T> per_distance(const RowTile<T>& tile, const T* theta, const TileColumn<T>& slopes) const {
    const TileColumn<T> lengths = distances(tile, theta);
    return (lengths > 0).select(slopes / lengths, T{0});
  }

  T radius_;
  Index dimension_;
};

}  // namespace ot::detail
