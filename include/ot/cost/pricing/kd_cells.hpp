// The cells of a kd-tree over points that are in kd order. Each cell has its bounding box, and a roof over the
// potentials of its points: gⱼ ≤ height + slope·u + curvature ‖u‖², where u is yⱼ less the centre of the box. The
// roof is a least-squares fit, raised until it holds.
#pragma once

#include <array>
#include <ot/cost/kd_order.hpp>
#include <ot/cost/points.hpp>

namespace ot::detail {

template <std::size_t D>
struct KdCell {
  std::array<double, D> centre{};
  std::array<double, D> radius{};
  std::array<double, D> slope{};
  double height = 0;
  double curvature = 0;   ///< Below 1.
  double softness = 0.5;  ///< 1 / (2 (1 − curvature)).
  double peak = 0;        ///< The largest potential: a flat roof.
  std::int32_t begin = 0;
  std::int32_t end = 0;
  std::int32_t children = 0;  ///< The first of two; 0 for a leaf.
};

/// Points of fewer than D dimensions lie in the first axes.
template <std::size_t D>
class KdCells {
 public:
  using Cell = KdCell<D>;
  using Position = std::array<simd::Doubles, D>;
  static constexpr Index leaf_size = 16;

  /// Roofs are planes unless `curved`.
  KdCells(Points points, bool curved) : points_(std::move(points)), curved_(curved), cells_(1) {
    cells_[0].end = static_cast<std::int32_t>(points_.size());
    for (Index c = 0; c < cells_.size(); ++c) {
      const Cell cell = cells_[c];
      if (cell.end - cell.begin <= leaf_size) continue;
      const auto middle = cell.begin + static_cast<std::int32_t>(kd_split(cell.end - cell.begin));
      cells_[c].children = static_cast<std::int32_t>(cells_.size());
      cells_.push_back({.begin = cell.begin, .end = middle});
      cells_.push_back({.begin = middle, .end = cell.end});
    }
    fits_.resize(cells_.size());
    for_each_cell([&](Index c) { prepare(cells_[c], fits_[c]); });
  }

  const Cell& operator[](Index c) const { return cells_[c]; }

  /// The pack of points from number `first`.
  static Position position(const Points& points, Index first) {
    Position position{};
    for (std::size_t k = 0; k < D; ++k) {
      const auto axis = static_cast<Index>(k);
      if (axis < points.dimension()) position[k] = simd::load(points.axis(axis) + first);
    }
    return position;
  }

  void cover(const Eigen::VectorXd& g) {
    for_each_cell([&](Index c) { raise_roof(cells_[c], fits_[c], g); });
  }

 private:
  using Features = std::array<simd::Doubles, D + 1>;
  using Coefficients = std::array<double, D + 1>;

  /// What a cell's fit needs of its points: the mean of the features, and their covariance as L D Lᵀ.
  struct Fit {
    Coefficients mean{};
    std::array<Coefficients, D + 1> lower{};
    Coefficients inverse_diagonal{};
    double unit = 1;
  };

  template <std::invocable<Index> Body>
  void for_each_cell(const Body& body) const {
    parallel_ranges(cells_.size(), 16, 150, [&](Range range) {
      for (Index c = range.begin; c < range.end; ++c) body(c);
    });
  }

  /// Calls visit(j, features) for the cell's packs: u and ‖u‖² in units of the box, zero in lanes outside.
  template <class Visit>
  void for_each_pack(const Cell& cell, double unit, const Visit& visit) const {
    for (Index j = cell.begin; j < cell.end; j += simd::lanes<double>) {
      const auto inside = simd::lane_numbers() < static_cast<double>(cell.end - j);
      const Position y = position(points_, j);
      Features features{};
      for (std::size_t k = 0; k < D; ++k) {
        features[k] = inside ? (y[k] - cell.centre[k]) * unit : simd::Doubles{};
        features[D] += features[k] * features[k];
      }
      visit(j, features);
    }
  }

  void prepare(Cell& cell, Fit& fit) const {
    // Only the last cell has a partial pack, and the lanes past its end repeat its last point.
    Position low = position(points_, cell.begin);
    Position high = low;
    for (Index j = cell.begin; j < cell.end; j += simd::lanes<double>) {
      const Position y = position(points_, j);
      for (std::size_t k = 0; k < D; ++k) {
        low[k] = simd::min(low[k], y[k]);
        high[k] = simd::max(high[k], y[k]);
      }
    }
    for (std::size_t k = 0; k < D; ++k) {
      const double least = simd::lowest(low[k]);
      const double most = simd::highest(high[k]);
      cell.centre[k] = (least + most) / 2;
      cell.radius[k] = std::max(most - cell.centre[k], cell.centre[k] - least);
    }
    fit.unit = 1 / std::max(*std::ranges::max_element(cell.radius), 1e-150);
    Features sums{};
    std::array<Features, D + 1> products{};
    for_each_pack(cell, fit.unit, [&](Index, const Features& features) {
      for (std::size_t k = 0; k <= D; ++k) {
        sums[k] += features[k];
        for (std::size_t l = 0; l <= k; ++l) products[k][l] += features[k] * features[l];
      }
    });
    const double count = cell.end - cell.begin;
    for (std::size_t k = 0; k < (curved_ ? D + 1 : D); ++k) {
      fit.mean[k] = simd::sum(sums[k]) / count;
      Coefficients scaled{};
      for (std::size_t l = 0; l <= k; ++l) {
        scaled[l] = simd::sum(products[k][l]) - count * fit.mean[k] * fit.mean[l];
        for (std::size_t p = 0; p < l; ++p) scaled[l] -= scaled[p] * fit.lower[l][p];
        fit.lower[k][l] = scaled[l] * fit.inverse_diagonal[l];
      }
      // A feature that the others explain gets no coefficient.
      fit.inverse_diagonal[k] = scaled[k] > 1e-9 * count ? 1 / scaled[k] : 0;
    }
  }

  [[nodiscard]] Coefficients least_squares(const Cell& cell, const Fit& fit, const Eigen::VectorXd& g) const {
    Features moments{};
    const double base = g[cell.begin];
    for_each_pack(cell, fit.unit, [&](Index j, const Features& features) {
      const simd::Doubles rise = simd::load_first(&g[j], cell.end - j, base) - base;
      for (std::size_t k = 0; k <= D; ++k) moments[k] += rise * (features[k] - fit.mean[k]);
    });
    Coefficients solution{};
    for (std::size_t k = 0; k <= D; ++k) {
      solution[k] = simd::sum(moments[k]);
      for (std::size_t l = 0; l < k; ++l) solution[k] -= fit.lower[k][l] * solution[l];
    }
    for (std::size_t k = D + 1; k-- > 0;) {
      solution[k] *= fit.inverse_diagonal[k];
      // The squared distance less the roof must stay convex.
      if (k == D) solution[k] = std::min(solution[k], (1 - 1e-9) / (fit.unit * fit.unit));
      for (std::size_t l = k + 1; l <= D; ++l) solution[k] -= fit.lower[l][k] * solution[l];
    }
    return std::isfinite(solution[0] * fit.unit + solution[D] * fit.unit * fit.unit) ? solution : Coefficients{};
  }

  void raise_roof(Cell& cell, const Fit& fit, const Eigen::VectorXd& g) const {
    const Coefficients roof = least_squares(cell, fit, g);
    simd::Doubles height = simd::broadcast(-infinity);
    simd::Doubles peak = height;
    for_each_pack(cell, fit.unit, [&](Index j, const Features& features) {
      simd::Doubles rest = simd::load_first(&g[j], cell.end - j, -infinity);
      peak = simd::max(peak, rest);
      for (std::size_t k = 0; k <= D; ++k) rest -= roof[k] * features[k];
      height = simd::max(height, rest);
    });
    for (std::size_t k = 0; k < D; ++k) cell.slope[k] = roof[k] * fit.unit;
    cell.curvature = roof[D] * fit.unit * fit.unit;
    cell.softness = 0.5 / (1 - cell.curvature);
    cell.height = simd::highest(height);
    cell.peak = simd::highest(peak);
  }

  Points points_;
  bool curved_;
  Buffer<Cell> cells_;
  Buffer<Fit> fits_;
};

}  // namespace ot::detail
