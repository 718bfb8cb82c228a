// Chooses the kernel for a cost. A cost with a kernel of its own specialises KernelFor.
#pragma once

#include <ot/cost/bind.hpp>
#include <ot/cost/dense_cost.hpp>
#include <ot/kernel/epsilon.hpp>
#include <ot/kernel/grid_kernel.hpp>
#include <ot/kernel/point_kernel.hpp>
#include <ot/kernel/sparse_kernel.hpp>

namespace ot::detail {

struct KernelRequest {
  Eigen::VectorXd a;  ///< The weights, in the caller's order.
  Eigen::VectorXd b;
  Epsilon epsilon;
  double memory = 0;      ///< The most bytes that stored entries may take.
  bool balanced = false;  ///< Whether both marginals are exact.
};

/// 512 MiB, or for the largest problems 1 KiB per point.
inline double default_kernel_memory(Index rows, Index cols) {
  return std::clamp(1024 * static_cast<double>(rows + cols), memory_budget / 4, memory_budget);
}

struct KernelSetup {
  std::unique_ptr<Kernel> kernel;
  EpsilonRange epsilon;  ///< Leave `easy` at 0 for a kernel that has only one ε.
  Layout layout{};
  TileFunction transposed_cost{};  ///< Optional: tiles of Cᵀ in the caller's order, for a faster dense().
};

/// For any cost, through its tiles. It is read in the direction in which that is fastest.
template <BoundCost C>
KernelSetup tiled_kernel(const C& cost, const KernelRequest& request) {
  const bool flip = !cost.reads_by_row();
  const PanelCost plain(cost);
  const PanelCost transposed(cost.transposed());
  return {.kernel = std::make_unique<PanelKernel>(flip ? transposed : plain, flip ? plain : transposed,
                                                  flip ? request.b : request.a, flip ? request.a : request.b,
                                                  request.memory, cost.may_forbid()),
          .epsilon = {},
          .layout = {.rows = {}, .cols = {}, .transposed = flip},
          .transposed_cost = transposed.tile};
}

/// A cost that is slow to evaluate is read once, if half of the memory holds it.
template <BoundCost C>
KernelSetup cached_kernel(const C& cost, KernelRequest request) {
  const double bytes = 8 * static_cast<double>(cost.rows()) * static_cast<double>(cost.cols());
  if (bytes > request.memory / 2) return tiled_kernel(cost, request);
  request.memory -= bytes;
  const bool flip = !cost.reads_by_row();
  const C lines = flip ? cost.transposed() : cost;
  RowMatrix<double> values(lines.rows(), lines.cols());
  parallel_ranges(lines.rows(), 16, static_cast<double>(lines.cols()),
                  [&](Range rows) { lines.tile(rows, {0, lines.cols()}, &values(rows.begin, 0), lines.cols()); });
  const MatrixCost<double> matrix(std::move(values));
  return tiled_kernel(flip ? matrix.transposed() : matrix, request);
}

/// Whether the cost's kernel takes far less than n·m time and memory.
template <BoundCost C>
bool has_structured_kernel([[maybe_unused]] const C& cost) {
  if constexpr (std::same_as<C, PointCost<SqEuclidean>> || std::same_as<C, PointCost<Manhattan>>) {
    return GridKernel::suits(cost.sources().grid_axes(), cost.targets().grid_axes());
  } else {
    return std::same_as<C, ListedCost>;
  }
}

template <Metric M>
KernelSetup point_kernel(const PointCost<M>& cost, const KernelRequest& request) {
  if (has_structured_kernel(cost)) {
    const GridCost grid{cost.sources().grid_axes(), cost.targets().grid_axes(), [](double x) { return M::term(x); }};
    return {std::make_unique<GridKernel>(grid, request.a, request.b), {}, {}, PanelCost(cost.transposed()).tile};
  }
  if (cost.dimension() > 64) return cached_kernel(cost, request);
  Layout layout;
  if (PointKernel<M>::order_pays(cost)) {
    layout.rows = kd_order(cost.sources().matrix());
    layout.cols = kd_order(cost.targets().matrix());
  }
  auto kernel = std::make_unique<PointKernel<M>>(layout.rows.empty() ? cost : cost.subset(layout.rows, layout.cols),
                                                 to_kernel_order(request.a, layout.rows),
                                                 to_kernel_order(request.b, layout.cols), request.memory);
  return {std::move(kernel), {}, std::move(layout), PanelCost(cost.transposed()).tile};
}

/// The exact kernel of a bound cost.
template <BoundCost C>
KernelSetup make_kernel(const C& cost, const KernelRequest& request) {
  const EpsilonRange epsilon = resolve_epsilon(request.epsilon, cost, request.a, request.b);
  KernelSetup setup;
  if constexpr (std::same_as<C, ListedCost>) {
    setup.kernel = std::make_unique<SparseKernel>(cost, request.a, request.b);
  } else if constexpr (is_point_cost<C>) {
    setup = point_kernel(cost, request);
  } else if constexpr (std::same_as<C, EntryCost>) {
    setup = cached_kernel(cost, request);
  } else {
    setup = tiled_kernel(cost, request);
  }
  setup.epsilon = epsilon;
  return setup;
}

template <class Cost>
struct KernelFor {
  /// Whether the coupling's sums() gives ⟨C, P⟩. If not, the result has no `cost`.
  static constexpr bool has_cost = true;

  template <DiscreteMeasure Mu, DiscreteMeasure Nu>
  static KernelSetup make(const Cost& cost, const Mu& mu, const Nu& nu, const KernelRequest& request) {
    return make_kernel(bind_cost(cost, mu, nu), request);
  }
};

}  // namespace ot::detail
