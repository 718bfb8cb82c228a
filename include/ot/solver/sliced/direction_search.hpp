// The ways in which Sliced picks directions by looking for those along which the measures differ most.
#pragma once

#include <ot/core/sort_order.hpp>
#include <ot/core/symmetric_eigen.hpp>
#include <ot/measure/gaussian_samples.hpp>
#include <ot/solver/sliced/directions.hpp>
#include <ot/solver/sliced/sphere_ascent.hpp>

namespace ot {
namespace detail {

struct FoundDirections {
  Eigen::MatrixXd columns;
  double objective = 0;
  double error = 0;  ///< The relative gain of the last steps.
};

/// The logarithm of the mean cost over some slices, and its gradient.
template <class Pair>
double log_mean_cost(Pair& pair, const typename Pair::Directions& units, typename Pair::Directions& gradient) {
  const auto costs = pair.costs(units, gradient);
  if (costs.sum() > 0) gradient /= costs.sum();
  return std::log(costs.mean());
}

/// The directions in which the means differ, and in which the variance grows and shrinks most.
template <PointMeasure Mu, PointMeasure Nu>
auto moment_directions(const Mu& mu, const Nu& nu) {
  using Wide = std::common_type_t<typename Mu::Scalar, double>;
  std::vector<Matrix<Wide>> directions;
  if (mu.dimension() > 512) return directions;  // The covariances would take longer than the search.
  const auto source = fit_gaussian(mu);
  const auto target = fit_gaussian(nu);
  const Matrix<Wide> shift = target.mean().template cast<Wide>() - source.mean().template cast<Wide>();
  if (std::isnormal(shift.squaredNorm())) directions.push_back(shift);
  const SymmetricEigen<Wide> change(
      target.covariance().template cast<Wide>() - source.covariance().template cast<Wide>(), true);
  const auto [least, most] = std::ranges::minmax_element(change.values);
  for (const auto value : {least, most}) directions.push_back(change.vectors.col(value - change.values.begin()));
  return directions;
}

}  // namespace detail

/// Max-sliced transport: the one direction with the highest cost (Deshpande and others, 2019). It keeps the highest
/// local maximum found from the best `.starts` of `.projections` random directions and, under the linear projection,
/// from the directions in which the means and the covariances differ most.
struct MaxDirection {
  Count starts = 6;

  template <Real T>
  static constexpr double tolerance = detail::default_tolerance<T>;

  template <class P, class Pair>
  detail::FoundDirections search(const P& problem, Pair& pair, Index count, Seed seed, detail::Driver& driver) const {
    using Directions = typename Pair::Directions;
    const Index climbs = starts.at_least(1, "MaxDirection: starts");
    const Directions candidates = OrthogonalDirections::draw(pair.parameters(), std::max(count, climbs), seed).columns;
    const auto costs = pair.costs(candidates);
    const detail::IndexList order = detail::sorted_order(costs.data(), costs.size());
    detail::FoundDirections best{candidates.col(order.back()), costs[order.back()]};
    std::vector<Directions> origins;
    if constexpr (Pair::is_linear) origins = detail::moment_directions(problem.mu, problem.nu);
    for (Index k = 1; k <= climbs; ++k) origins.push_back(candidates.col(order[order.size() - k]));
    for (const Directions& origin : origins) {
      if (driver.interrupted()) return {best.columns, best.objective, infinity};
      detail::SphereAscent ascent(origin, [&](const Directions& unit, Directions& gradient) {
        return detail::log_mean_cost(pair, unit, gradient);
      });
      if (ascent.value() == -infinity) continue;
      best.error = ascent.run(driver);
      if (std::exp(ascent.value()) > best.objective) best = {ascent.units(), std::exp(ascent.value()), best.error};
    }
    return best;
  }
};

/// Distributional sliced transport (after Nguyen, Ho, Pham and Bui, 2021): `.projections` directions that move
/// together to maximise log(mean cost) − diversity × (mean of |⟨θ, θ'⟩| over their pairs).
struct DistributionalDirections {
  /// At 0 every direction climbs on its own; the higher it is, the nearer the cost comes to the plain sliced one.
  Number diversity = 2;

  template <Real T>
  static constexpr double tolerance = 1e-4;

  template <class P, class Pair>
  detail::FoundDirections search(const P&, Pair& pair, Index count, Seed seed, detail::Driver& driver) const {
    using Directions = typename Pair::Directions;
    const double weight = diversity == 0 ? 0 : diversity.positive("DistributionalDirections: diversity");
    detail::require_fits("DistributionalDirections", count, count, sizeof(double), "lower .projections");
    const Directions start = OrthogonalDirections::draw(pair.parameters(), count, seed).columns;
    detail::SphereAscent ascent(start, [&](const Directions& units, Directions& gradient) {
      const double value = detail::log_mean_cost(pair, units, gradient);
      return count > 1 ? value - overlap_penalty(units, weight, gradient) : value;
    });
    if (ascent.value() == -infinity) return {start};
    const double error = ascent.run(driver);
    return {ascent.units(), std::exp(ascent.value()), error};
  }

 private:
  /// Subtracts its own gradient from `gradient`. The corner of |cosine| is rounded off over a width of 0.05.
  template <Real R>
  static double overlap_penalty(const Matrix<R>& units, double weight, Matrix<R>& gradient) {
    constexpr double width = 0.05;
    const double per_pair = weight / static_cast<double>(units.cols() * (units.cols() - 1));
    Matrix<R> cosines = detail::transpose_times(units, units);
    cosines.diagonal().setZero();
    double sum = 0;
    for (R& cosine : cosines.reshaped()) {
      const double size = std::sqrt(cosine * cosine + width * width);
      sum += size - width;
      cosine /= size;
    }
    gradient -= 2 * per_pair * detail::times(units, cosines);
    return per_pair * sum;
  }
};

/// A choice of directions that is optimised for the data.
template <class D>
concept SearchedDirections = std::same_as<D, MaxDirection> || std::same_as<D, DistributionalDirections>;

}  // namespace ot
