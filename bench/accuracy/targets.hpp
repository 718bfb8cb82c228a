// The cases of the accuracy benchmark, and the quantities that solvers aim at. Each quantity is known twice: in closed
// form between two Gaussians, and to high accuracy between samples of them. That keeps sampling and solver error apart.
#pragma once

#include <functional>
#include <ot/measure/gaussian_samples.hpp>
#include <ot/solve.hpp>
#include <ot/solver/entropic/sinkhorn.hpp>
#include <ot/tools/certify.hpp>
#include <string>

namespace ot::accuracy {

using Samples = Problem<PointCloud<double>, PointCloud<double>>;

/// Two Gaussians that differ in mean, shape and orientation, and independent samples of each.
struct Case {
  Case(Index dimension, Index size, Index draw)
      : population{gaussian(dimension, 1), gaussian(dimension, 2)},
        samples{PointCloud{sample(population.mu, size, 100 + 2 * draw)},
                PointCloud{sample(population.nu, size, 101 + 2 * draw)}} {}

  /// The mean cost between independent points, which is the unit of ε.
  [[nodiscard]] double mean_cost() const {
    return (population.mu.mean() - population.nu.mean()).squaredNorm() + population.mu.covariance().trace() +
           population.nu.covariance().trace();
  }

  Problem<Gaussian<double>, Gaussian<double>> population;
  Samples samples;

 private:
  static Gaussian<double> gaussian(Index d, int side) {
    const Gaussian standard{Eigen::VectorXd::Zero(d), Eigen::MatrixXd::Identity(d, d)};
    const Gaussian shape = fit_gaussian(PointCloud{sample(standard, 2 * d + 2, side)});
    return {Eigen::VectorXd::Constant(d, side), side * shape.covariance()};
  }
};

struct Target {
  std::string name;
  std::function<double(const Case&)> on_population;
  std::function<double(const Case&)> on_samples;
};

inline double squared_distance(const Case& data) { return solve(data.population).cost; }

/// W₂². On samples it is the closed form on a line, and otherwise a lower bound that ot::certify proves.
inline Target exact() {
  return {"exact", squared_distance, [](const Case& data) {
            if (data.samples.mu.dimension() > 1) return certify(data.samples, solve(data.samples)).lower_bound;
            Eigen::VectorXd x = data.samples.mu.points();
            Eigen::VectorXd y = data.samples.nu.points();
            std::sort(x.begin(), x.end());
            std::sort(y.begin(), y.end());
            return (x - y).squaredNorm() / static_cast<double>(x.size());
          }};
}

/// The cost of the entropic plan at ε = share × the mean cost. On samples it is Sinkhorn's, to a tolerance of 1e-10.
inline Target entropic(double share) {
  return {
      "entropic " + std::to_string(share),
      [=](const Case& data) { return solve(data.population, ClosedForm{.epsilon = share * data.mean_cost()}).cost; },
      [=](const Case& data) {
        return solve(data.samples, Sinkhorn{.epsilon = share * data.mean_cost(), .tolerance = 1e-10}).cost;
      }};
}

/// The dimension times the sliced cost, which is at most W₂². Both values use the same 8,192 directions.
inline Target sliced() {
  static constexpr Index count = 8192;
  static constexpr int seed = 999;
  const auto on_population = [](const Case& data) {
    const auto& [mu, nu, cost, marginals] = data.population;
    const Eigen::MatrixXd directions = OrthogonalDirections::draw(mu.dimension(), count, seed).columns;
    const auto deviations = [&](const Gaussian<double>& gaussian) -> Eigen::RowVectorXd {
      return gaussian.factor().transpose().lazyProduct(directions).colwise().norm();
    };
    const double sum = (mu.mean() - nu.mean()).transpose().lazyProduct(directions).squaredNorm() +
                       (deviations(mu) - deviations(nu)).squaredNorm();
    return static_cast<double>(mu.dimension()) * sum / count;
  };
  return {"sliced", on_population, [](const Case& data) {
            const auto dimension = static_cast<double>(data.samples.mu.dimension());
            return dimension *
                   solve(data.samples, Sliced{.projections = dimension == 1 ? 1 : count, .seed = seed}).cost;
          }};
}

/// W₂² between the fitted Gaussians. On samples it comes from the optimal coupling, not from the trace formula.
inline Target fitted() {
  return {"fitted", squared_distance, [](const Case& data) {
            const Gaussian mu = fit_gaussian(data.samples.mu);
            const Gaussian nu = fit_gaussian(data.samples.nu);
            return (mu.mean() - nu.mean()).squaredNorm() +
                   detail::AlignedFactors<double>(mu.factor(), nu.factor()).squared_distance();
          }};
}

}  // namespace ot::accuracy
