// Transport between Gaussians under the squared Euclidean cost: W₂² = ‖m_a − m_b‖² + Bures²(A, B), and its entropic
// version (Janati, Muzellec, Peyré and Cuturi, 2020).
#pragma once

#include <ot/core/driver.hpp>
#include <ot/measure/gaussian.hpp>
#include <ot/problem/problem.hpp>
#include <ot/problem/solver.hpp>
#include <ot/solver/closed_form/bures.hpp>

namespace ot {

struct GaussianResult {
  double cost = 0;       ///< The expected squared distance under the optimal coupling: W₂² when ε is 0.
  double objective = 0;  ///< The cost plus ε KL(P | μ⊗ν).
  double epsilon = 0;
  Report report;
};

namespace detail {

template <class P>
concept GaussianProblem =
    TransportProblem<P> && GaussianMeasure<typename P::Source> && GaussianMeasure<typename P::Target>;

template <class P>
concept BalancedQuadratic =
    std::same_as<typename P::Cost, SqEuclidean> && std::same_as<typename P::Marginals, Balanced>;

inline double checked_epsilon(Number epsilon) { return epsilon == 0 ? 0 : epsilon.positive("epsilon"); }

/// Along a pair of aligned axes with overlap σ, the entropic coupling has the correlation r that minimises
/// −2σr − (ε/2) log(1 − r²). Each member is written so that it does not cancel.
struct EntropicAxis {
  EntropicAxis(double overlap, double epsilon) {
    const double root = std::hypot(epsilon, 4 * overlap);
    correlation = 4 * overlap / (epsilon + root);
    extra_cost = correlation * epsilon * (1 + epsilon / (root + 4 * overlap)) / 2;
    information = std::log1p(2 * overlap * correlation / epsilon) / 2;
  }

  double correlation;
  double extra_cost;   ///< 2σ(1 − r).
  double information;  ///< −½ log(1 − r²).
};

}  // namespace detail

/// The default solver between two Gaussians.
struct ClosedForm {
  /// The entropic regularisation, in cost units; 0 for exact transport.
  Number epsilon = 0;

  template <TransportProblem P>
  [[nodiscard]] GaussianResult solve(const P& problem) const {
    if constexpr (detail::GaussianProblem<P> && detail::BalancedQuadratic<P>) {
      const detail::Stopwatch clock;
      const auto& [mu, nu, cost, marginals] = problem;
      detail::require_same_dimension(mu.dimension(), nu.dimension());
      GaussianResult result;
      result.epsilon = detail::checked_epsilon(epsilon);
      const double shift = (mu.mean().template cast<double>() - nu.mean().template cast<double>()).squaredNorm();
      const auto bures = detail::bures_terms(mu.factor(), nu.factor(), shift);
      result.cost = shift + bures.squared_distance;
      double information = 0;
      for (Index k = 0; result.epsilon > 0 && k < bures.overlaps.size(); ++k) {
        const detail::EntropicAxis axis(bures.overlaps[k], result.epsilon);
        result.cost += axis.extra_cost;
        information += axis.information;
      }
      result.objective = result.cost + result.epsilon * information;
      detail::require(std::isfinite(result.objective),
                      "ClosedForm: the cost leaves the range of a double: rescale the means and covariances");
      result.report.seconds = clock.seconds();
      return result;
    } else {
      static_assert(detail::never<P>,
                    "ot::ClosedForm needs two Gaussians, the SqEuclidean cost and Balanced marginals: for anything "
                    "else solve between point clouds, which ot::sample draws from a Gaussian");
      return {};
    }
  }
};

}  // namespace ot
