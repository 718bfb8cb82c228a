// Transport regularised by the squared L2 norm: minimises ⟨C, P⟩ + γ/2 Σ Pᵢⱼ². The plan Pᵢⱼ = max(fᵢ + gⱼ − Cᵢⱼ, 0)/γ
// is unique and sparse, and time and memory follow its number of entries.
//
//   auto result = ot::solve(problem, ot::SquaredL2{.weight = 1});
#pragma once

#include <ot/solver/regularised/quadratic_transport.hpp>

namespace ot {

/// One iteration is a Newton step.
struct SquaredL2 {
  /// γ, which has no default. Larger spreads the plan over more pairs.
  Number weight{};
  /// Bounds the marginal error: by default 1e-6, or 1e-4 for float input.
  Number tolerance{};
  /// By default 10,000.
  Count max_iterations{};
  Budget budget{};
  Progress progress{};

  template <class P>
  [[nodiscard]] auto solve(const P& problem) const {
    using namespace detail;
    static_assert(BalancedOnEntries<P>,
                  "ot::SquaredL2 needs Balanced marginals and a cost with entries: for KL, TV or Partial marginals, "
                  "and for Nystrom, Lcn or PositiveFeatures, use ot::Sinkhorn");
    Driver driver{"SquaredL2", *this, default_tolerance<typename P::Scalar>, 10'000};
    const double gamma = weight.positive("SquaredL2: weight");
    QuadraticTransport transport(problem.bound_cost(), problem.mu.masses(),
                                 balancing_factor(problem.mu, problem.nu) * problem.nu.masses());
    const double error = iterate(transport, gamma, driver);
    Flows flows;
    double penalty = 0;
    for (const PoolPair& pair : transport.pool.pairs) {
      const double mass = transport.mass(pair);
      if (mass > 0) flows.push_back({pair.row, pair.col, mass});
      penalty += gamma / 2 * mass * mass;
    }
    auto result = transport.result<typename P::Scalar>(std::move(flows));
    // The dual's error is of second order in the marginal error; the primal's is of first.
    result.objective = transport.linear_value() - penalty;
    const double gap =
        std::abs(result.cost + penalty - result.objective) / std::max(std::abs(result.objective), penalty);
    result.report = driver.finish({.error = error, .marginal_error = error, .gap = gap});
    return result;
  }

 private:
  /// Raises γ in stages, each of which about doubles the entries, so the pool never far outgrows the plan.
  static double iterate(detail::QuadraticTransport& transport, double gamma, detail::Driver& driver) {
    using namespace detail;
    const PairPool& pool = transport.pool;
    double length = transport.row_length(gamma);
    require_fits("SquaredL2: the plan at this weight", pool.rows(), static_cast<Index>(length), 128,
                 "lower .weight, or use Sinkhorn");
    double stage = gamma;
    for (; length > 12 * std::max(1.0, static_cast<double>(pool.cols()) / static_cast<double>(pool.rows()));
         stage /= 8) {
      length = transport.row_length(stage / 8);
      if (stage < 1e-12 * gamma) break;
    }
    const auto proceed = [&](double error) {
      if (!driver.interrupted()) driver.proceed({.marginal_error = stage == gamma ? error : infinity});
      return !driver.interrupted();
    };
    // A rough solution shows the missing pairs as well as an exact one.
    for (double goal = 0.02; !driver.interrupted();) {
      const double error = transport.solve_pool(stage, std::max(goal, driver.tolerance()), proceed);
      if (stage < gamma) {
        transport.grow(1);
        stage *= 8;
      } else if (!transport.grow(0.3) && (goal == 0 || error <= driver.tolerance())) {
        return error;
      } else {
        goal = goal > 1e-3 ? 1e-3 : 0;
      }
    }
    // On an incomplete pool a small error would prove nothing.
    transport.dual.response.gamma = gamma;
    double error = transport.dual.evaluate();
    while (error <= driver.tolerance() && transport.grow(0)) error = transport.dual.evaluate();
    return error;
  }
};

}  // namespace ot
