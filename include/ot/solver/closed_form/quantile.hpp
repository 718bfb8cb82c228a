// Exact transport on a line or a circle, by matching quantiles: Wₚᵖ = ∫ |F⁻¹(t) − G⁻¹(t)|ᵖ dt.
#pragma once

#include <ot/core/driver.hpp>
#include <ot/core/simd_vector.hpp>
#include <ot/cost/circle_distance.hpp>
#include <ot/problem/duality_gap.hpp>
#include <ot/problem/problem.hpp>
#include <ot/problem/result.hpp>
#include <ot/problem/solver.hpp>
#include <ot/solver/closed_form/circle.hpp>

namespace ot {
namespace detail {

/// A cost that is a power of the distance when the points are one-dimensional.
template <class C>
concept LineMetric = RadialMetric<C> || std::same_as<C, Manhattan>;

/// A problem that Quantile solves if its points turn out to be one-dimensional and its power at least 1.
template <class P>
concept QuantileProblem = TransportProblem<P> && PointMeasure<typename P::Source> && PointMeasure<typename P::Target> &&
                          std::same_as<typename P::Marginals, Balanced> &&
                          (LineMetric<typename P::Cost> || std::same_as<typename P::Cost, CircleDistance>);

template <QuantileProblem P>
bool suits_quantile(const P& problem) {
  return problem.mu.dimension() == 1 && problem.nu.dimension() == 1 && problem.cost.power() >= 1;
}

/// Sorts the two sides of a one-dimensional problem at the same time.
template <PointMeasure Mu, PointMeasure Nu, class Cost>
std::array<SortedAtoms, 2> sort_both(const char* owner, const Mu& mu, const Nu& nu, const Cost& cost) {
  const std::array<ScaledMasses, 2> masses = balanced_masses(mu, nu);
  std::array<SortedAtoms, 2> sides;
  const auto sort = [&]<class M>(const M& measure, std::size_t side) {
    OrderSorter sorter;
    if constexpr (std::same_as<Cost, CircleDistance>) {
      return sides[side].assign(cost.wrapped(measure).data(), masses[side], sorter);
    } else {
      if constexpr (!GridMeasure<M>) {
        const auto points = measure.points();
        if (points.cols() == 1 && points.innerStride() == 1) {
          return sides[side].assign(points.data(), masses[side], sorter);
        }
      }
      return sides[side].assign(line_positions(owner, measure).data(), masses[side], sorter);
    }
  };
  parallel_for(2, 5.0 * static_cast<double>(mu.size() + nu.size()),
               [&](Index side) { side == 0 ? sort(mu, 0) : sort(nu, 1); });
  return sides;
}

/// An optimal solution in the sorted order.
struct RankedSolution {
  Flows flows;
  std::array<Scratch<double>, 2> potentials;
  double cost = 0;
  double unmoved = 0;
};

template <class Cost>
RankedSolution solve_sorted(const Line& x, const Line& y, const Cost& cost, LinePower power) {
  RankedSolution solution;
  double* f = solution.potentials[0].reserve(x.size);
  double* g = solution.potentials[1].reserve(y.size);
  if constexpr (std::same_as<Cost, CircleDistance>) {
    power.require_representable(4 * cost.period());
    const CircleTransport circle(x, y, cost.period(), power);
    std::tie(solution.cost, solution.unmoved) = circle.couple(solution.flows);
    circle.potentials(f, g);
  } else {
    power.require_representable(extent_of(x, y));
    solution.unmoved = monotone_flows(x, y, solution.flows);
    solution.cost = line_potentials(x, y, solution.flows, power, 0, f, g);
  }
  return solution;
}

/// Puts a solution back in the caller's order.
template <Real T>
Result<SparsePlan<T>> unsort(const std::array<SortedAtoms, 2>& sides, RankedSolution solution, double total_mass) {
  const Index n = sides[0].line().size;
  const Index m = sides[1].line().size;
  Result<SparsePlan<T>> result;
  std::array<double, 2> duals{};
  parallel_for(2, 2.0 * static_cast<double>(n + m), [&](Index task) {
    const auto side = static_cast<std::size_t>(task);
    const Line& line = sides[side].line();
    auto& potential = side == 0 ? result.f : result.g;
    potential.resize(line.size);
    prefer_huge_pages(potential.data(), line.size);
    sides[side].unsort(solution.potentials[side].data(), potential.data());
    duals[side] = simd::dot(line.mass, solution.potentials[side].data(), line.size);
  });
  parallel_ranges(solution.flows.size(), 1 << 13, 1, [&](Range range) {
    for (Index k = range.begin; k < range.end; ++k) {
      Flow& flow = solution.flows[k];
      flow = {sides[0].origin(flow.row), sides[1].origin(flow.col), flow.mass};
    }
  });
  result.cost = result.objective = solution.cost;
  result.plan = {n, m, std::move(solution.flows)};
  result.report.marginal_error = solution.unmoved / total_mass;
  DualSum dual;
  for (const double part : duals) dual.add(1, part);
  result.report.gap = dual.gap_to(solution.cost);
  return result;
}

}  // namespace detail

/// The exact solver for one-dimensional clouds and grids under |x − y|ᵖ or CircleDistance, with p ≥ 1.
/// ot::solve(problem) takes the same path by itself.
struct Quantile {
  template <TransportProblem P>
  [[nodiscard]] auto solve(const P& problem) const {
    if constexpr (detail::QuantileProblem<P>) {
      const detail::Stopwatch clock;
      const detail::LinePower power("Quantile", problem.cost.power());
      const auto sides = detail::sort_both("Quantile", problem.mu, problem.nu, problem.cost);
      auto result = detail::unsort<typename P::Scalar>(
          sides, detail::solve_sorted(sides[0].line(), sides[1].line(), problem.cost, power), problem.mu.total_mass());
      result.report.seconds = clock.seconds();
      return result;
    } else {
      static_assert(detail::never<P>,
                    "ot::Quantile needs clouds or grids, Balanced marginals, and the cost SqEuclidean, Euclidean, "
                    "EuclideanPower, Manhattan or CircleDistance: use ot::NetworkSimplex for this problem");
    }
  }
};

}  // namespace ot
