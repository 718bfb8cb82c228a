// One cloud under one projection: its positions on a batch of slices, and the way back for derivatives.
#pragma once

#include <ot/core/simd_vector.hpp>
#include <ot/solver/sliced/function_slicer.hpp>

namespace ot::detail {

/// For each axis on which all points are far from zero, the coordinate nearest to it; otherwise 0. Subtracting it is
/// exact, and it does not depend on the order of the points.
template <Real T>
Vector<T> remote_origin(const SharedMatrix<T>& points) {
  Vector<T> low = points.map().row(0);
  Vector<T> high = low;
  IndexList remote = all_indices(points.cols());
  for (Index first = 0; first < points.rows() && !remote.empty(); first += 32) {
    for (const Index k : remote) {
      for (Index i = first; i < std::min(first + 32, points.rows()); ++i) {
        low[k] = std::min(low[k], points(i, k));
        high[k] = std::max(high[k], points(i, k));
      }
    }
    std::erase_if(remote, [&](Index k) { return high[k] - low[k] > std::max(low[k], -high[k]); });
  }
  Vector<T> origin = Vector<T>::Zero(points.cols());
  for (const Index k : remote) origin[k] = low[k] > 0 ? low[k] : high[k];
  return origin;
}

template <Real T, Projection G>
class ProjectedCloud {
 public:
  template <PointMeasure M>
  ProjectedCloud(const M& measure, const G& projection)
      : points_(view(measure.points())),
        slicer_(projection, measure.dimension()),
        origin_(std::same_as<G, LinearProjection> ? remote_origin(points_) : Vector<T>::Zero(parameters())),
        shifted_(!origin_.isZero(0)) {}

  [[nodiscard]] Index size() const { return points_.rows(); }
  [[nodiscard]] Index dimension() const { return points_.cols(); }
  [[nodiscard]] Index parameters() const { return slicer_.parameters(); }

  /// Positions leave out ⟨origin, θ⟩, so that a cloud far from zero keeps its digits.
  [[nodiscard]] const Vector<T>& origin() const { return origin_; }

  /// Writes the position of point i on slice c to out[(c − which.begin) · stride + i].
  void project(const SharedMatrix<T>& directions, Range which, T* out, Index stride) const {
    for_each_tile(which, [&](Index, Index first, const RowTile<T>& tile, RowTile<T>& spare) {
      slicer_.project(tile, spare, directions, which, out + first, stride);
    });
  }

  /// Adds Σᵢ slopesᵢ ∂position(i)/∂θ to the columns `which` of `gradients`. Slopes are laid out like positions.
  void pull_to_directions(const SharedMatrix<T>& directions, Range which, const T* slopes, Index stride,
                          Eigen::MatrixXd& gradients) const {
    Buffer<Buffer<double>> parts(divide_up(size(), grain()), Buffer<double>(parameters() * which.size()));
    for_each_tile(which, [&](Index part, Index first, const RowTile<T>& tile, RowTile<T>&) {
      for (Index c = 0; c < which.size(); ++c) {
        slicer_.pull_to_direction(tile, &directions(0, which.begin + c), padded(slopes + c * stride + first, tile),
                                  &parts[part][c * parameters()]);
      }
    });
    for (const auto& part : parts) simd::add_scaled(&gradients(0, which.begin), 1, part.data(), part.size());
  }

  /// Adds slopesᵢ ∂position(i)/∂x to row i of `gradients`, for each slice in `which`.
  void pull_to_points(const SharedMatrix<T>& directions, Range which, const T* slopes, Index stride,
                      Matrix<T>& gradients) const {
    for_each_tile(which, [&](Index, Index first, const RowTile<T>& tile, RowTile<T>& sums) {
      sums.load(view(gradients), first);
      for (Index c = 0; c < which.size(); ++c) {
        slicer_.pull_to_points(tile, &directions(0, which.begin + c), padded(slopes + c * stride + first, tile), sums);
      }
      for (Index k = 0; k < dimension(); ++k) std::copy_n(sums.column(k), tile.rows(), &gradients(first, k));
    });
  }

 private:
  static constexpr Index height = RowTile<T>::height;

  [[nodiscard]] Index grain() const { return round_up(divide_up(size(), 64), 4 * height); }

  static TileColumn<T> padded(const T* values, const RowTile<T>& tile) {
    if (tile.rows() == height) return TileColumn<T>::Map(values);
    TileColumn<T> column = TileColumn<T>::Zero();
    std::copy_n(values, tile.rows(), column.data());
    return column;
  }

  template <class Visit>
  void for_each_tile(Range which, const Visit& visit) const {
    PerWorker<std::array<RowTile<T>, 2>> tiles(worker_count());
    const double pace = ProjectionFunction<G> ? 1 : 0.04;
    const double work = static_cast<double>(size() * parameters()) * (0.2 + pace * static_cast<double>(which.size()));
    parallel_for(divide_up(size(), grain()), work, [&](Index part, Index worker) {
      auto& [tile, spare] = tiles[worker];
      const Range rows = task_range(part, grain(), size());
      for (Index first = rows.begin; first < rows.end; first += height) {
        tile.load(points_, first, shifted_ ? origin_.data() : nullptr);
        visit(part, first, tile, spare);
      }
    });
  }

  SharedMatrix<T> points_;
  Slicer<T, G> slicer_;
  Vector<T> origin_;
  bool shifted_;
};

/// The number of slices to project at once: as many as the cache holds, or enough to make up for reading the points
/// again. On large clouds that takes half as much memory as the points.
inline Index slice_batch(Index points, Index dimension, std::size_t bytes_each, Index slices) {
  const auto fitting = [&](Index mebibytes) { return (mebibytes << 20) / (points * static_cast<Index>(bytes_each)); };
  const Index for_reuse = fitting(30) >= dimension ? fitting(30) : std::min(2 * dimension, fitting(128));
  const Index most = std::max({for_reuse, dimension / 2, std::min(worker_count(), fitting(512)), Index{1}});
  const Index even = divide_up(slices, divide_up(slices, most));
  return std::min({slices, most, round_up(even, 4)});
}

/// ⟨source − target, θ⟩ for each column θ: what the origins of two projected clouds add to their differences.
template <Real T, Real U, Real V>
Vector<std::common_type_t<T, double>> origin_shifts(const Vector<T>& source, const Vector<U>& target,
                                                    const Matrix<V>& directions) {
  const auto apart = (source.template cast<double>() - target.template cast<double>()).eval();
  Vector<std::common_type_t<T, double>> shifts(directions.cols());
  for (Index c = 0; c < shifts.size(); ++c) shifts[c] = simd::dot(apart.data(), &directions(0, c), apart.size());
  return shifts;
}

inline double checked_slice_cost(double cost) {
  require(cost < infinity, "Sliced: the cost of a slice leaves the range of its scalar type: rescale the coordinates");
  return cost;
}

}  // namespace ot::detail
