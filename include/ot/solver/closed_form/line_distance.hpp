// The distance Wₚ between one-dimensional measures, for p from 1 to ∞, without a plan or potentials.
#pragma once

#include <ot/solver/closed_form/quantile.hpp>

namespace ot::detail {

/// Equal weights need no order: sorting the positions alone is twice as fast.
template <PointMeasure Mu, PointMeasure Nu>
double uniform_line_cost(const Mu& mu, const Nu& nu, LinePower power) {
  std::array<Vector<double>, 2> sides;
  parallel_for(2, 3.0 * static_cast<double>(mu.size() + nu.size()), [&](Index side) {
    auto& positions = sides[static_cast<std::size_t>(side)];
    positions = side == 0 ? line_positions("wasserstein", mu) : line_positions("wasserstein", nu);
    KeySorter<double>{}.sort(positions.data(), positions.size());
  });
  return balanced_masses(mu, nu)[0].total *
         uniform_line_cost(sides[0].data(), mu.size(), sides[1].data(), nu.size(), power);
}

template <PointMeasure Mu, PointMeasure Nu>
double line_distance(const Mu& mu, const Nu& nu, double p) {
  const LinePower power("wasserstein", p);
  const auto in_range = [](double cost) { return cost > 1e-250 && cost < infinity; };
  const bool uniform = mu.is_uniform() && nu.is_uniform();
  if (uniform && p < infinity) {
    const double cost = uniform_line_cost(mu, nu, power);
    if (in_range(cost)) return std::pow(cost, 1 / p);
  }
  const auto sides = sort_both("wasserstein", mu, nu, Euclidean{});
  const Line& x = sides[0].line();
  const Line& y = sides[1].line();
  require(extent_of(x, y) < infinity, "wasserstein: the points lie further apart than a double can hold");
  if (p == infinity) return longest_move(x, y, std::max(mu.weight_precision(), nu.weight_precision()));
  const double cost = line_cost(x, y, power);
  if (in_range(cost)) return std::pow(cost, 1 / p);
  // The p-th power may leave the range of a double although its root does not: measure in units of the longest move.
  const double unit = longest_move(x, y, machine_epsilon);
  if (unit == 0) return 0;
  return unit * std::pow(line_cost(x, y, [=](double t) { return power(std::min(std::abs(t) / unit, 1.0)); }), 1 / p);
}

}  // namespace ot::detail
