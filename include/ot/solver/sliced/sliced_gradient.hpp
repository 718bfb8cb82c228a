// Derivatives of a sliced cost. Optimised directions are held fixed, which is exact at a maximum of the cost.
#pragma once

#include <ot/solver/sliced/sliced.hpp>

namespace ot {

template <Real T>
struct SlicedGradient {
  double cost = 0;
  Matrix<T> source_points;  ///< ∂cost/∂X, one row per point.
  Matrix<T> target_points;
  Eigen::VectorXd source_weights;  ///< ∂cost/∂a, for changes that keep the totals equal.
  Eigen::VectorXd target_weights;
};

/// The cost that ot::solve(problem, solver) gives, and its gradient; at a kink, one of its subgradients.
template <detail::SlicedProblem P, class D, class G>
[[nodiscard]] SlicedGradient<typename P::Scalar> sliced_gradient(const P& problem, const Sliced<D, G>& solver) {
  detail::SlicedPair<typename P::Scalar, G> pair(problem, solver.projection);
  typename decltype(pair)::Directions directions;
  if constexpr (FixedDirections<D>) {
    directions = solver.directions.draw(pair.parameters(), solver.count(), solver.seed).columns;
  } else {
    directions = solver.solve(problem).directions.transpose();
  }
  std::array<detail::CloudGradient<typename P::Scalar>, 2> gradients;
  const double cost = pair.costs(directions, gradients).mean();
  auto& [source, target] = gradients;
  return {cost, std::move(source.points), std::move(target.points), std::move(source.weights),
          std::move(target.weights)};
}

}  // namespace ot
