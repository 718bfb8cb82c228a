// Finds the chunks that matter to a panel without looking at the others, for points of up to three dimensions in kd
// order. Pricing gives each row's least Cᵢⱼ − pⱼ, and the same cell bounds then rule out whole subtrees.
#pragma once

#include <ot/cost/pricing/kd_pricing.hpp>
#include <ot/kernel/panel/panel_cost.hpp>

namespace ot::detail {

inline constexpr Index most_screened_dimensions = 3;

template <Metric M>
class KdScreen {
 public:
  using Cells = KdCells<most_screened_dimensions>;
  static_assert(Cells::leaf_size == chunk_width);

  /// The tree is built when the first screen is asked for.
  static ScreenMaker maker(const PointCost<M>& cost) {
    return [cost, tree = std::make_shared<std::optional<Tree>>()](const Eigen::VectorXd& p, double margin) -> Screen {
      if (!*tree) tree->emplace(cost);
      Eigen::VectorXd limits = no_threshold(cost.rows());
      // The best columns of the last screen are still good, which prunes most of the search.
      lower_to((*tree)->best, p, limits);
      for (const Pair& pair : (*tree)->pricing.below(limits, p, 1)) (*tree)->best[pair.row] = pair;
      lower_to((*tree)->best, p, limits);
      // The last term covers the rounding of the bounds.
      limits.array() += margin + 1e-12 * limits.array().abs();
      KdScreen screen(cost, (*tree)->cells, std::move(limits));
      screen.cells_.cover(p);
      return screen;
    };
  }

  [[gnu::flatten]] void operator()(Range rows, Chunks& chunks) const {
    constexpr Index packs = panel_height / simd::lanes<double>;
    Fixed<typename Cells::Position, packs> x{};
    Fixed<simd::Doubles, packs> limits{};
    const Index used = divide_up(rows.size(), simd::lanes<double>);
    for (Index k = 0; k < used; ++k) {
      const Index first = rows.begin + k * simd::lanes<double>;
      x[k] = Cells::position(cost_.sources(), first);
      limits[k] = simd::load_first(&limits_[first], rows.end - first, -infinity);
    }
    chunks.clear();
    Fixed<std::int32_t, 64> stack{};
    for (Index depth = 1; depth > 0;) {
      const auto& cell = cells_[stack[--depth]];
      unsigned open = 0;
      for (Index k = 0; k < used; ++k) open |= simd::lanes_below(cell_bound(cost_.metric(), cell, x[k]), limits[k]);
      if (open == 0) continue;
      if (cell.children == 0) {
        chunks.push_back(cell.begin / static_cast<std::int32_t>(chunk_width));
      } else {
        stack[depth++] = cell.children + 1;
        stack[depth++] = cell.children;
      }
    }
  }

 private:
  struct Tree {
    explicit Tree(const PointCost<M>& cost) : pricing(cost), cells(cost.targets(), std::same_as<M, SqEuclidean>) {
      for (Index i = 0; i < cost.rows(); ++i) best.push_back(pair_at(i, 0, infinity));
    }

    KdPricing<M, most_screened_dimensions> pricing;
    Cells cells;
    Pairs best;  ///< One for each row.
  };

  KdScreen(PointCost<M> cost, Cells cells, Eigen::VectorXd limits)
      : cost_(std::move(cost)), cells_(std::move(cells)), limits_(std::move(limits)) {}

  PointCost<M> cost_;
  Cells cells_;
  Eigen::VectorXd limits_;
};

}  // namespace ot::detail
