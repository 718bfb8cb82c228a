// Sliced transport: the mean, over directions θ, of the exact one-dimensional cost Wₚᵖ between the two measures
// projected by g(·, θ). How the directions are picked and what g is are the two policies of the one solver.
//
//   ot::solve(problem, ot::Sliced{.projections = 500});
//   ot::solve(problem, ot::Sliced{.directions = ot::MaxDirection{}, .projection = ot::PolynomialProjection{3}});
#pragma once

#include <ot/solver/sliced/direction_search.hpp>
#include <ot/solver/sliced/sliced_pair.hpp>

namespace ot {

struct SlicedResult {
  double cost = 0;              ///< The mean of `slice_costs`: a p-th power.
  double objective = 0;         ///< The same, but for DistributionalDirections: times exp(−diversity × overlap).
  Eigen::MatrixXd directions;   ///< One per row.
  Eigen::VectorXd slice_costs;  ///< One per direction.
  Report report;
};

/// The result when the directions are a random sample.
struct SlicedEstimate : SlicedResult {
  double standard_error = 0;  ///< Of `cost` as an estimate of the mean over all directions; infinite for one slice.
};

namespace detail {

template <class P>
concept SlicedProblem = TransportProblem<P> && PointMeasure<typename P::Source> && PointMeasure<typename P::Target> &&
                        RadialMetric<typename P::Cost> && std::same_as<typename P::Marginals, Balanced>;

template <Real R>
SlicedResult sliced_result(const Matrix<R>& columns, Vector<R> costs) {
  const double mean = costs.mean();
  return {mean, mean, columns.transpose(), std::move(costs), {}};
}

template <Real R>
SlicedEstimate sliced_estimate(const DirectionSet& set, Vector<R> costs, const Stopwatch& clock) {
  SlicedEstimate estimate{sliced_result<R>(set.columns, std::move(costs))};
  const double unit = estimate.cost > 0 ? estimate.cost : 1;  // Squares of the costs themselves could overflow.
  const Vector<R> relative = estimate.slice_costs / unit;
  estimate.standard_error = unit * standard_error(relative.data(), relative.size(), set.group);
  estimate.report.seconds = clock.seconds();
  return estimate;
}

}  // namespace detail

template <class D = OrthogonalDirections, Projection G = LinearProjection>
  requires FixedDirections<D> || SearchedDirections<D>
struct Sliced {
  /// The number of directions. The standard error falls at least as fast as one over its root.
  Count projections = 100;
  Seed seed{};
  D directions{};
  G projection{};

  // These govern the search of MaxDirection and DistributionalDirections.
  /// The relative gain in the objective, over four steps, at which a climb ends.
  Number tolerance{};
  Count max_iterations{};
  Budget budget{};
  Progress progress{};

  template <TransportProblem P>
  [[nodiscard]] auto solve(const P& problem) const {
    if constexpr (detail::SlicedProblem<P>) {
      detail::SlicedPair<typename P::Scalar, G> pair(problem, projection);
      if constexpr (FixedDirections<D>) {
        const detail::Stopwatch clock;
        const detail::DirectionSet set = directions.draw(pair.parameters(), count(), seed);
        return detail::sliced_estimate(set, pair.costs(set.columns), clock);
      } else {
        detail::Driver driver{"Sliced", *this, D::template tolerance<typename P::Scalar>, 100'000};
        const detail::FoundDirections found = directions.search(problem, pair, count(), seed, driver);
        SlicedResult result = detail::sliced_result(found.columns, pair.costs(found.columns));
        if constexpr (std::same_as<D, DistributionalDirections>) result.objective = found.objective;
        result.report = driver.finish({.error = found.error, .marginal_error = 0, .gap = 0});
        return result;
      }
    } else {
      static_assert(detail::never<P>,
                    "ot::Sliced needs clouds or grids, Balanced marginals, and the cost SqEuclidean, Euclidean or "
                    "EuclideanPower: use ot::NetworkSimplex or ot::Sinkhorn for this problem");
    }
  }

  [[nodiscard]] Index count() const { return projections.at_least(1, "Sliced: projections"); }
};

}  // namespace ot
