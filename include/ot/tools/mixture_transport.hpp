// Transport between Gaussian mixtures by couplings that are themselves mixtures (Delon and Desolneux, 2020): discrete
// transport between the components, at the cost W₂² between two Gaussians. Its value is at least the true W₂².
#pragma once

#include <ot/cost/dense_cost.hpp>
#include <ot/measure/gaussian_mixture.hpp>
#include <ot/solve.hpp>
#include <ot/solver/closed_form/gaussian_maps.hpp>

namespace ot {

/// W₂² between components: the default cost between two mixtures, for any solver and any marginals.
struct ComponentCost {
  template <Real T, Real U>
  [[nodiscard]] auto bind(const GaussianMixture<T>& mu, const GaussianMixture<U>& nu) const {
    detail::require_same_dimension(mu.dimension(), nu.dimension());
    detail::require_fits("ComponentCost", mu.size(), nu.size(), sizeof(double), "use fewer components");
    Matrix<std::common_type_t<T, double>> costs(mu.size(), nu.size());
    const double work_each = 500 + std::pow(static_cast<double>(mu.dimension()), 3);
    detail::parallel_ranges(costs.size(), 1, work_each, [&](Range entry) {
      const Index i = entry.begin % mu.size();
      const Index j = entry.begin / mu.size();
      costs(i, j) = solve(Problem{mu.component(i), nu.component(j)}).cost;
    });
    return DenseCost{std::move(costs)}.bind(mu, nu);
  }
};

template <Real T, Real U>
Problem(GaussianMixture<T>, GaussianMixture<U>) -> Problem<GaussianMixture<T>, GaussianMixture<U>, ComponentCost>;

/// The mixture a fraction t of the way from mu to nu, with one component for each entry of the optimal plan.
template <Real T, Real U>
[[nodiscard]] GaussianMixture<std::common_type_t<T, U>> geodesic(const GaussianMixture<T>& mu,
                                                                 const GaussianMixture<U>& nu, Number t) {
  std::vector<Gaussian<std::common_type_t<T, U>>> components;
  detail::Buffer<double> masses;
  solve(Problem{mu, nu}).plan.for_each([&](Index i, Index j, double mass) {
    components.push_back(geodesic(mu.component(i), nu.component(j), t));
    masses.push_back(mass);
  });
  return {std::move(components), Eigen::VectorXd::Map(masses.data(), masses.size())};
}

/// Sends a point to the mean of where the optimal mixture coupling takes it: the Monge maps between paired
/// components, weighted by the chance that the point came from each pair.
template <Real T>
class MixtureMap {
 public:
  /// The components of mu that have weight must not be singular, because their densities are compared.
  template <Real U>
  MixtureMap(const GaussianMixture<T>& mu, const GaussianMixture<U>& nu) {
    solve(Problem{mu, nu}).plan.for_each([&](Index i, Index j, double mass) {
      const Gaussian<T>& source = mu.component(i);
      detail::require(source.factor().cols() == source.dimension(), "MixtureMap: component ", i,
                      " of mu is singular and has no density: add a small multiple of the identity to its covariance");
      // The map onto the standard normal is the inverse root of the covariance.
      const Index d = source.dimension();
      const Gaussian<double> standard{Vector<Wide>::Zero(d), Matrix<Wide>::Identity(d, d)};
      const double log_volume = detail::align(source, standard).overlaps.array().log().sum();
      routes_.push_back({monge_map(source, standard), monge_map(source, nu.component(j)), std::log(mass) - log_volume});
    });
  }

  /// Maps points, one per row.
  template <DenseExpression X>
  [[nodiscard]] Matrix<RealOf<X>> operator()(const X& points) const {
    const Matrix<Wide> x = points.derived().matrix().template cast<Wide>();
    // A running softmax: `moved` and `total` are sums of terms divided by exp(highest).
    Matrix<Wide> moved = Matrix<Wide>::Zero(x.rows(), x.cols());
    Vector<Wide> total = Vector<Wide>::Zero(x.rows());
    Vector<Wide> highest = Vector<Wide>::Constant(x.rows(), -infinity);
    Vector<Wide> kept(x.rows());
    for (const Route& route : routes_) {
      Vector<Wide> share = route.whiten(x).rowwise().squaredNorm();
      for (Index i = 0; i < x.rows(); ++i) {
        const double log_density = route.log_weight - share[i] / 2;
        const double ratio = std::exp(-std::abs(log_density - highest[i]));
        kept[i] = log_density > highest[i] ? ratio : 1;
        share[i] = log_density > highest[i] ? 1 : ratio;
        highest[i] = std::max(highest[i], log_density);
      }
      moved = kept.asDiagonal() * moved + share.asDiagonal() * route.map(x);
      total = kept.cwiseProduct(total) + share;
    }
    moved.array().colwise() /= total.array();
    detail::require_finite("MixtureMap: a point is too far from every component; its image", moved);
    return moved.template cast<RealOf<X>>();
  }

 private:
  using Wide = std::common_type_t<T, double>;

  struct Route {
    AffineMap whiten;
    AffineMap map;
    double log_weight;
  };

  std::vector<Route> routes_;
};

}  // namespace ot
