// Gromov-Wasserstein for spaces of any size, as a heuristic: solves it between the representatives of k-means cells,
// then matches the atoms of paired cells. The plan is feasible, so its cost is an upper bound.
//
//   auto result = ot::solve(problem, ot::QuantizedGromov{.cells = 2000});
#pragma once

#include <ot/solver/gromov/anchors.hpp>
#include <ot/solver/gromov/frank_wolfe.hpp>

namespace ot {

template <Real T>
struct QuantizedGromovResult {
  double cost = 0;            ///< Of the plan.
  double standard_error = 0;  ///< Of the cost; 0 where that is exact.
  double objective = 0;       ///< Of the solve between the representatives.
  SparsePlan<T> plan;
  Report report;  ///< Of that solve too, but with the time of the whole.
};

namespace detail {

/// Cells by position where the cost is one between points, and otherwise by the costs to a few random atoms.
template <DiscreteMeasure M, class Cost>
Partition quantize_space(const M& measure, const Cost& /*cost*/, const BlockReader& costs,
                         const KMeansSettings& settings) {
  const Portion all = Portion::all_of(measure.masses());
  if constexpr (Metric<Cost>) {
    const auto& points = measure.points();
    return partition_of(all, view(gather_rows(view(points), all.atoms)), settings);
  } else {
    IndexList landmarks = gather(all.atoms, Random(settings.seed).sample(all.size(), std::min<Index>(all.size(), 24)));
    return partition_of(all, view(costs(all.atoms, landmarks)), settings);
  }
}

/// The blocks of the plan, each matched by the costs to its two representatives.
inline Flows match_radially(const BlockCosts& costs, const BlockProblem& linear, const BothSides<Partition>& partitions,
                            const Flows& coarse) {
  return match_blocks(linear, partitions, coarse, [&](const Portion& x, const Portion& y, const Flow& flow) {
    const auto radii = [&](SideIndex side, Index cell, const Portion& portion) {
      return costs.inner[side](IndexList(1, partitions[side].representatives.atoms[cell]), portion.atoms);
    };
    return match_along(x, radii(row_side, flow.row, x).data(), y, radii(col_side, flow.col, y).data());
  });
}

}  // namespace detail

template <class Solver = FrankWolfe>
struct QuantizedGromov {
  /// The most cells on each side: by default 1,000.
  Count cells{};
  /// Solves the problem between the representatives.
  Solver solver{};
  /// Paired cells are cut and matched again until the blocks can be solved exactly. If false, their atoms are paired
  /// by their costs to the representatives, which is faster and rougher.
  bool recursive = true;
  Seed seed{};

  template <QuadraticProblem P>
  [[nodiscard]] auto solve(const P& problem) const {
    using namespace detail;
    const auto x = bind_cost(problem.cost_x, problem.mu, problem.mu);
    const auto y = bind_cost(problem.cost_y, problem.nu, problem.nu);
    static_assert(std::same_as<typename P::Loss, SquareLoss> && !std::same_as<decltype(x), const ListedCost> &&
                      !std::same_as<decltype(y), const ListedCost>,
                  "ot::QuantizedGromov needs SquareLoss and no SparseCost: use ShortestPath, or ot::FrankWolfe");
    const Stopwatch clock;
    BlockCosts costs{{block_reader("cost_x", x), block_reader("cost_y", y)}, {}, problem.fused.alpha};
    if constexpr (P::is_fused) {
      costs.features = block_reader("fused.cost", bind_cost(problem.fused.cost, problem.mu, problem.nu));
    }
    const KMeansSettings settings{.clusters = cells.at_least(1, "cells", 1000), .seed = seed.value};
    const Index most = std::min(settings.clusters, std::max(problem.mu.size(), problem.nu.size()));
    require_fits("QuantizedGromov", most, most, sizeof(double), "use fewer cells");
    const BothSides<Partition> partitions{quantize_space(problem.mu, problem.cost_x, costs.inner[row_side], settings),
                                          quantize_space(problem.nu, problem.cost_y, costs.inner[col_side], settings)};
    const auto coarse = solver.solve(between_representatives(problem, costs, partitions));
    Random random(seed.value);
    Flows plan = refine(costs, partitions, flows_of(coarse.plan), random);
    QuantizedGromovResult<typename P::Scalar> result{
        .objective = coarse.objective, .plan = {}, .report = coarse.report};
    const LossEstimate loss = distortion(problem, costs, plan, random);
    result.cost = costs.alpha * loss.value;
    result.standard_error = costs.alpha * loss.standard_error;
    if constexpr (P::is_fused) {
      result.cost += (1 - costs.alpha) * weighted_sum(plan, bind_cost(problem.fused.cost, problem.mu, problem.nu));
    }
    result.plan = {problem.mu.size(), problem.nu.size(), std::move(plan)};
    result.report.seconds = clock.seconds();
    return result;
  }

 private:
  template <QuadraticProblem P>
  static auto between_representatives(const P& problem, const detail::BlockCosts& costs,
                                      const detail::BothSides<detail::Partition>& partitions) {
    const detail::Portion& x = partitions[detail::row_side].representatives;
    const detail::Portion& y = partitions[detail::col_side].representatives;
    // The cells' weights are doubles, so totals that differ by the rounding of floats are reconciled here.
    auto marginals = problem.marginals;
    double factor = 1;
    if constexpr (std::same_as<decltype(marginals), Balanced>)
      factor = detail::balancing_factor(problem.mu, problem.nu);
    if constexpr (std::same_as<decltype(marginals), Partial>)
      marginals.mass = detail::movable_mass(marginals, problem.mu, problem.nu);
    const auto with = [&](const auto& fused) {
      return GromovProblem{Histogram{x.weights()},
                           DenseCost{costs.inner[detail::row_side](x.atoms, x.atoms)},
                           Histogram{factor * y.weights()},
                           DenseCost{costs.inner[detail::col_side](y.atoms, y.atoms)},
                           fused,
                           marginals};
    };
    if constexpr (P::is_fused) {
      return with(Fused{DenseCost{costs.features(x.atoms, y.atoms)}, costs.alpha});
    } else {
      return with(Unfused{});
    }
  }

  [[nodiscard]] detail::Flows refine(const detail::BlockCosts& costs,
                                     const detail::BothSides<detail::Partition>& partitions, detail::Flows coarse,
                                     detail::Random& random) const {
    using namespace detail;
    // Most entries of an entropic plan are negligible, and each would become a block.
    std::erase_if(coarse, [&](const Flow& flow) {
      return flow.mass <= crumb_share * std::min(partitions[row_side].representatives.masses[flow.row],
                                                 partitions[col_side].representatives.masses[flow.col]);
    });
    if (coarse.empty()) return {};
    const BlockProblem linear = linearised_at(
        costs, between_atoms(coarse, partitions[row_side].representatives, partitions[col_side].representatives),
        random);
    if (!recursive) return sorted(match_radially(costs, linear, partitions, coarse));
    const RecursiveMatcher<> matcher(linear, seed.value);
    return sorted(match_blocks(linear, partitions, coarse,
                               [&](const Portion& x, const Portion& y, const Flow&) { return matcher.match(x, y); }));
  }

  template <QuadraticProblem P>
  static detail::LossEstimate distortion([[maybe_unused]] const P& problem,
                                         [[maybe_unused]] const detail::BlockCosts& costs, const detail::Flows& plan,
                                         [[maybe_unused]] detail::Random& random) {
    using namespace detail;
    if constexpr (std::same_as<typename P::CostX, SqEuclidean> && std::same_as<typename P::CostY, SqEuclidean>) {
      const Distortion loss = distortion_of(problem);
      return {std::max(CloudMoments::of(*loss.x.cloud(), *loss.y.cloud(), plan).distortion(), 0.0)};
    } else {
      return estimate_distortion(costs, plan, random);
    }
  }
};

}  // namespace ot
