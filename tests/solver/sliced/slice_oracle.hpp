// The cost of one slice from its definition, with a comparison sort and long double.
#pragma once

#include <ot/measure/point_cloud.hpp>

namespace ot::test {

template <class Function>
double slice_oracle(const PointCloud<double>& mu, const PointCloud<double>& nu, const Eigen::VectorXd& theta, double p,
                    const Function& project) {
  const auto atoms_of = [&](const PointCloud<double>& cloud) {
    std::vector<std::pair<double, long double>> atoms;
    atoms.reserve(static_cast<std::size_t>(cloud.size()));
    for (Index i = 0; i < cloud.size(); ++i) {
      atoms.emplace_back(project(Eigen::VectorXd(cloud.points().row(i)), theta), cloud.weights()[i]);
    }
    std::ranges::sort(atoms);
    return atoms;
  };
  auto sources = atoms_of(mu);
  auto targets = atoms_of(nu);
  long double cost = 0;
  while (!sources.empty() && !targets.empty()) {
    const long double mass = std::min(sources.back().second, targets.back().second);
    cost += mass * std::pow(std::abs(sources.back().first - targets.back().first), p);
    sources.back().second -= mass;
    targets.back().second -= mass;
    (sources.back().second == 0 ? sources : targets).pop_back();
  }
  return static_cast<double>(cost);
}

/// The largest relative error among the slices of a result.
template <class Result, class Function>
double worst_slice_error(const PointCloud<double>& mu, const PointCloud<double>& nu, const Result& result, double p,
                         const Function& project) {
  double worst = std::abs(result.slice_costs.mean() / result.cost - 1);
  for (Index c = 0; c < result.directions.rows(); ++c) {
    const double expected = slice_oracle(mu, nu, result.directions.row(c), p, project);
    worst = std::max(worst, std::abs(result.slice_costs[c] - expected) / result.cost);
  }
  return worst;
}

inline constexpr auto inner_product = [](const auto& x, const auto& theta) { return x.dot(theta); };

}  // namespace ot::test
