// Pricing for powers of the Euclidean distance in high dimension. A matrix product in float gives a rigorous lower
// bound on every squared distance, and only the pairs that survive it are evaluated in double.
#pragma once

#include <ot/cost/metrics.hpp>
#include <ot/cost/pricing/streamed_pricing.hpp>

namespace ot::detail {

/// ‖xᵢ − yⱼ‖² ≥ row_term(i) + col_term(j) − scale() · dot(i, j), where the dot products come in tiles.
class DistanceScreen {
 public:
  static constexpr Index tile_rows = 2 * simd::lanes<float>;
  static constexpr Index tile_cols = simd::register_bytes == 64 ? 12 : 6;
  using Tile = std::array<float, tile_rows * tile_cols>;

  DistanceScreen(const Points& sources, const Points& targets) : dimension_(sources.dimension()) {
    // Each side is centred on its own mean, so that neither an offset nor a shift costs digits.
    const Eigen::RowVectorXd source_mean = mean_of(sources);
    const Eigen::RowVectorXd target_mean = mean_of(targets);
    const Eigen::RowVectorXd shift = source_mean - target_mean;
    rows_ = pack(sources, source_mean, shift, shift.squaredNorm(), tile_rows);
    cols_ = pack(targets, target_mean, -shift, 0, tile_cols);
  }

  [[nodiscard]] double scale() const { return 2 * rows_.unit * cols_.unit; }
  [[nodiscard]] simd::Doubles row_terms(Index i) const { return simd::load(&rows_.terms[i]); }
  [[nodiscard]] double col_term(Index j) const { return cols_.terms[j]; }

  /// Writes the dot product of row r and column c of two panels to tile[c · tile_rows + r].
  void multiply(Index row_panel, Index col_panel, Tile& tile) const {
    const float* x = &rows_.panels[row_panel * tile_rows * dimension_];
    const float* y = &cols_.panels[col_panel * tile_cols * dimension_];
    std::array<simd::Floats, 2 * tile_cols> sums{};
    for (Index k = 0; k < dimension_; ++k, x += tile_rows, y += tile_cols) {
      const simd::Floats upper = simd::load(x);
      const simd::Floats lower = simd::load(x + simd::lanes<float>);
#pragma GCC unroll 12
      for (std::size_t c = 0; c < tile_cols; ++c) {
        sums[2 * c] += upper * y[c];
        sums[2 * c + 1] += lower * y[c];
      }
    }
#pragma GCC unroll 24
    for (std::size_t p = 0; p < sums.size(); ++p) simd::store(&tile[p * simd::lanes<float>], sums[p]);
  }

 private:
  struct Side {
    Eigen::VectorXf panels;
    Eigen::VectorXd terms;
    double unit = 1;
  };

  static Eigen::RowVectorXd mean_of(const Points& points) {
    Eigen::RowVectorXd sum = Eigen::RowVectorXd::Zero(points.dimension());
    for (Index i = 0; i < points.size(); ++i) sum += points.matrix().row(i);
    return sum / static_cast<double>(points.size());
  }

  /// The terms are ‖x‖² + 2 shift·x + constant for centred x, less all that rounding can add to the bound.
  static Side pack(const Points& points, const Eigen::RowVectorXd& mean, const Eigen::RowVectorXd& shift,
                   double constant, Index panel) {
    const Index d = points.dimension();
    const Index padded = round_up(points.size(), panel);
    Side side{Eigen::VectorXf::Zero(padded * d), Eigen::VectorXd::Zero(padded), 1e-300};
    for (Index i = 0; i < points.size(); ++i) {
      side.unit = std::max(side.unit, (points.matrix().row(i) - mean).cwiseAbs().maxCoeff());
    }
    const double loss = static_cast<double>(d + 4) * std::numeric_limits<float>::epsilon() / 2;
    const double underflow = 1e-17 * side.unit * side.unit;
    parallel_ranges(points.size(), 4 * panel, static_cast<double>(d), [&](Range range) {
      Eigen::RowVectorXd x(d);
      for (Index i = range.begin; i < range.end; ++i) {
        x = points.matrix().row(i) - mean;
        side.terms[i] = (1 - loss) * x.squaredNorm() + 2 * shift.dot(x) + (1 - 1e-12) * constant - underflow;
        x /= side.unit;
        float* to = &side.panels[i / panel * panel * d + i % panel];
        for (Index k = 0; k < d; ++k) to[k * panel] = static_cast<float>(x[k]);
      }
    });
    return side;
  }

  Index dimension_;
  Side rows_;
  Side cols_;
};

template <RadialMetric M>
class GemmPricing final : public Pricing {
 public:
  explicit GemmPricing(const PointCost<M>& cost) : cost_(cost), screen_(cost.sources(), cost.targets()) {}

  Pairs below(const Eigen::VectorXd& f, const Eigen::VectorXd& g, Index most) override {
    const double row_work = 0.02 * static_cast<double>(g.size() * (cost_.dimension() + 8));
    return collect_pairs(f.size(), 2 * tile_rows, row_work, [&](Range rows, Pairs& found) {
      const Index panels = divide_up(rows.size(), tile_rows);
      Buffer<Shortlist> lists(panels * tile_rows / width);
      for (Index p = 0; p < lists.size(); ++p) lists[p].reset(f, rows.begin + p * width, most);
      DistanceScreen::Tile dots{};
      visit_scattered(divide_up(g.size(), tile_cols), rows.begin, [&](Index col_panel) {
        for (Index r = 0; r < panels * tile_rows; r += width) {
          if (r % tile_rows == 0) screen_.multiply((rows.begin + r) / tile_rows, col_panel, dots);
          offer_survivors(dots.data() + r % tile_rows, rows.begin + r, task_range(col_panel, tile_cols, g.size()), g,
                          lists[r / width]);
        }
      });
      for (const Shortlist& list : lists) list.flush(found);
      fill_costs(cost_, found);
    });
  }

 private:
  static constexpr Index width = Shortlist::width;
  static constexpr Index tile_rows = DistanceScreen::tile_rows;
  static constexpr Index tile_cols = DistanceScreen::tile_cols;

  void offer_survivors(const float* dots, Index first_row, Range cols, const Eigen::VectorXd& g,
                       Shortlist& list) const {
    const simd::Doubles row_terms = screen_.row_terms(first_row);
    const double scale = screen_.scale();
    for (Index j = cols.begin; j < cols.end; ++j, dots += tile_rows) {
      const simd::Doubles squared = row_terms + screen_.col_term(j) - scale * simd::load_doubles(dots);
      const simd::Doubles bound = cost_.metric().finish(simd::max(squared, simd::Doubles{})) - g[j];
      const unsigned survivors = simd::lanes_below(bound, list.limit());
      if (survivors == 0) [[likely]] {
        continue;
      }
      simd::Doubles values = simd::broadcast(infinity);
      simd::for_each_lane(survivors, [&](Index lane) {
        values =
            simd::lane_numbers() == static_cast<double>(lane) ? simd::broadcast(cost_(first_row + lane, j)) : values;
      });
      list.offer(values - g[j], j);
    }
  }

  PointCost<M> cost_;
  DistanceScreen screen_;
};

}  // namespace ot::detail
