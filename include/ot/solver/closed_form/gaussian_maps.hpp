// The optimal coupling of two Gaussians in its three forms: a map, a path, and a cross-covariance.
#pragma once

#include <ot/solver/closed_form/closed_form.hpp>

namespace ot {

/// x ↦ target_mean + matrix · (x − source_mean), with a symmetric positive semidefinite matrix.
struct AffineMap {
  Eigen::MatrixXd matrix;
  Eigen::VectorXd source_mean;
  Eigen::VectorXd target_mean;

  /// Maps points, one per row.
  template <DenseExpression X>
  [[nodiscard]] Matrix<RealOf<X>> operator()(const X& points) const {
    detail::require(points.cols() == matrix.rows(), "AffineMap: points has ", points.cols(),
                    " columns but the map has dimension ", matrix.rows(), ": give one point per row");
    const auto wide = view(points.derived().template cast<double>());
    detail::require_finite("AffineMap: points", wide.map());
    auto moved = detail::product(wide, view(matrix).transposed(), source_mean.data());
    moved.rowwise() += target_mean.transpose();
    if constexpr (std::same_as<RealOf<X>, double>) {
      return moved;
    } else {
      return moved.template cast<float>();
    }
  }
};

namespace detail {

template <Real T, Real U>
auto align(const Gaussian<T>& mu, const Gaussian<U>& nu) {
  require_same_dimension(mu.dimension(), nu.dimension());
  return AlignedFactors<std::common_type_t<T, double>>(mu.factor(), nu.factor());
}

/// The Gaussian at time t between two aligned ones.
template <Real T, Real U, Real R>
Gaussian<std::common_type_t<T, U>> between(const Gaussian<T>& mu, const Gaussian<U>& nu,
                                           const AlignedFactors<R>& aligned, double t) {
  const Matrix<R> shared = (1 - t) * aligned.source + t * aligned.target;
  const bool source_has_rest = aligned.source_rest.cols() > 0;
  const Matrix<R> rest = (source_has_rest ? 1 - t : t) * (source_has_rest ? aligned.source_rest : aligned.target_rest);
  return {(1 - t) * mu.mean().template cast<R>() + t * nu.mean().template cast<R>(),
          times_transpose(shared, shared) + times_transpose(rest, rest)};
}

inline double checked_time(Number t) {
  require(t >= 0 && t <= 1, "geodesic: t is ", static_cast<double>(t), ": it must lie between 0 and 1");
  return t;
}

}  // namespace detail

/// The map that carries mu onto nu at least cost. Throws Infeasible if there is none, because nu spreads in a
/// direction that no spread of mu can supply; geodesic and cross_covariance describe the coupling even then.
template <Real T, Real U>
[[nodiscard]] AffineMap monge_map(const Gaussian<T>& mu, const Gaussian<U>& nu) {
  auto aligned = detail::align(mu, nu);
  const auto d = static_cast<double>(mu.dimension());
  const double rounding = 4 * d * detail::machine_epsilon * std::sqrt(detail::squared_norm(mu.factor()));
  double unreached = detail::squared_norm(aligned.target_rest);
  // The matrix is target · diag(1/σ) · targetᵀ, which needs no inverse of a covariance.
  for (Index k = 0; k < aligned.overlaps.size(); ++k) {
    const double spread = aligned.target.col(k).norm();
    const bool reached = aligned.overlaps[k] > rounding * spread;
    unreached += reached ? 0 : spread * spread;
    aligned.target.col(k) *= reached ? 1 / std::sqrt(aligned.overlaps[k]) : 0;
  }
  if (unreached > 16 * d * std::numeric_limits<U>::epsilon() * detail::squared_norm(nu.factor())) {
    throw Infeasible(detail::message("monge_map: no map exists, because nu has a variance of ", unreached,
                                     " in directions where mu has none; add a small multiple of the identity to the "
                                     "covariance of mu, or use cross_covariance"));
  }
  return {detail::times_transpose(aligned.target, aligned.target), mu.mean().template cast<double>(),
          nu.mean().template cast<double>()};
}

/// The Gaussian a fraction t of the way along a shortest path from mu to nu.
template <Real T, Real U>
[[nodiscard]] Gaussian<std::common_type_t<T, U>> geodesic(const Gaussian<T>& mu, const Gaussian<U>& nu, Number t) {
  return detail::between(mu, nu, detail::align(mu, nu), detail::checked_time(t));
}

/// E[(X − m_a)(Y − m_b)ᵀ] under the optimal coupling, which is Gaussian; the entropic one if ε > 0.
template <Real T, Real U>
[[nodiscard]] Eigen::MatrixXd cross_covariance(const Gaussian<T>& mu, const Gaussian<U>& nu, Number epsilon = 0) {
  const double regularisation = detail::checked_epsilon(epsilon);
  auto aligned = detail::align(mu, nu);
  for (Index k = 0; regularisation > 0 && k < aligned.overlaps.size(); ++k) {
    aligned.source.col(k) *= detail::EntropicAxis(aligned.overlaps[k], regularisation).correlation;
  }
  return detail::times_transpose(aligned.source, aligned.target);
}

}  // namespace ot
