// Tree-sliced transport: the mean of W₁ over random trees built on both clouds (Le, Yamada, Fukumizu and Cuturi,
// 2019). Paths in those trees are at least as long as straight lines, so every term bounds the Euclidean W₁ above.
#pragma once

#include <ot/cost/tree_builder.hpp>
#include <ot/solver/closed_form/tree_flow.hpp>
#include <ot/solver/sliced/directions.hpp>

namespace ot {

struct TreeSlicedEstimate {
  double cost = 0;  ///< The mean of `slice_costs`.
  double objective = 0;
  double standard_error = 0;    ///< Of `cost` as an estimate of the mean over all trees; infinite for one tree.
  Eigen::VectorXd slice_costs;  ///< One per tree.
  Report report;
};

template <TreeBuilder B = ClusterTree>
struct TreeSliced {
  Count trees = 10;
  Seed seed{};
  B builder{};

  template <TransportProblem P>
  [[nodiscard]] TreeSlicedEstimate solve(const P& problem) const {
    static_assert(PointMeasure<typename P::Source> && PointMeasure<typename P::Target> &&
                      std::same_as<typename P::Cost, Euclidean> && std::same_as<typename P::Marginals, Balanced>,
                  "ot::TreeSliced needs clouds or grids, Balanced marginals and the Euclidean cost: use ot::Sliced "
                  "for the SqEuclidean cost or another power");
    const detail::Stopwatch clock;
    const auto& mu = problem.mu;
    const auto& nu = problem.nu;
    detail::require_same_dimension(mu.dimension(), nu.dimension());
    const Index count = trees.at_least(1, "TreeSliced: trees");
    detail::require_fits("TreeSliced", count, 1, sizeof(double), "lower .trees");

    // Points without weight must not shape the trees.
    const detail::IndexList sources = detail::support_of(mu.masses());
    const detail::IndexList targets = detail::support_of(nu.masses());
    const std::array kept{detail::gather(mu.masses(), sources), detail::gather(nu.masses(), targets)};
    auto masses = detail::balanced_masses(mu, nu);
    for (std::size_t side = 0; side < 2; ++side) {
      masses[side].values = kept[side].data();
      masses[side].size = kept[side].size();
    }
    RowMatrix<double> points(sources.size() + targets.size(), mu.dimension());
    copy_rows(mu.points(), sources, points, 0);
    copy_rows(nu.points(), targets, points, sources.size());
    detail::require_tree_points(points);

    TreeSlicedEstimate result;
    result.slice_costs.resize(count);
    detail::parallel_for(count, 50.0 * static_cast<double>(count * points.size()), [&](Index k) {
      const PointTree built = detail::TreeGrowth<B>(points, builder, detail::Random(seed.value, k)).result();
      const TreeCost cost{built.tree, built.nodes.head(sources.size()), built.nodes.tail(targets.size())};
      result.slice_costs[k] = detail::balance_tree(cost, masses, [](Index, double) {});
    });
    result.cost = result.objective = result.slice_costs.mean();
    result.standard_error = detail::standard_error(result.slice_costs.data(), count, 1);
    result.report.seconds = clock.seconds();
    return result;
  }

 private:
  template <DenseExpression X>
  static void copy_rows(const X& from, const detail::IndexList& rows, RowMatrix<double>& to, Index first) {
    for (const Index row : rows) to.row(first++) = from.row(row).template cast<double>();
  }
};

}  // namespace ot
