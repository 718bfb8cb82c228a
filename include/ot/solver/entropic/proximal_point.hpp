// The inexact proximal point method (IPOT; Xie, Wang, Wang and Zha): exact transport as the limit of the entropic steps
//
//   Pₖ = argmin ⟨C, P⟩ + βₖ KL(P | Pₖ₋₁),   P₀ = a⊗b.
//
// Pₖ is the entropic plan at 1/εₖ = Σ 1/βₗ, so no plan is stored. The multipliers of a step tend to exact potentials;
// they start the next step, and their c-transforms bound the optimum from below.
#pragma once

#include <ot/cost/pricing/make_pricing.hpp>
#include <ot/problem/rebound.hpp>
#include <ot/solver/entropic/sinkhorn.hpp>

namespace ot {

/// One iteration is a proximal step. Where several plans are optimal, it finds the one with the most entropy.
struct ProximalPoint {
  /// β₁, in cost units or Relative (0.05).
  Epsilon step{};
  /// βₖ₊₁/βₖ, at most 1 (0.4). The original method has 1, and needs thousands of steps.
  Number ratio{};
  /// The most Sinkhorn sweeps in one step. If unset, a step that misses its goal in 5,000 is tried once more, cold.
  Count sweeps{};
  /// Bounds the relative gap and the marginal error (1e-6, or 1e-4 for float input).
  Number tolerance{};
  /// By default 100,000.
  Count max_iterations{};
  Budget budget{};
  Progress progress{};

  template <class P>
  [[nodiscard]] auto solve(const P& problem) const {
    using namespace detail;
    static_assert(BalancedOnEntries<P>,
                  "ot::ProximalPoint needs Balanced marginals and a cost with entries: use ot::UnbalancedSimplex for "
                  "KL, ot::NetworkSimplex for TV or Partial, and ot::Sinkhorn for Nystrom, Lcn or PositiveFeatures");
    Driver driver{"ProximalPoint", *this, default_tolerance<typename P::Scalar>, 100'000};
    const KernelRequest request = kernel_request(problem, {}, step, {});
    const auto cost = problem.bound_cost();
    const KernelSetup setup = make_kernel(cost, request);
    const std::array pricing{make_pricing(cost), make_pricing(cost.transposed())};
    const Outcome last = iterate(setup, request, pricing, driver);
    return Result<ScaledPlan<typename P::Scalar>>{.cost = last.solution.cost,
                                                  .objective = last.solution.cost,
                                                  .plan = {last.solution.coupling, setup.layout},
                                                  .f = last.potentials[0],
                                                  .g = last.potentials[1],
                                                  .report = driver.finish(last.record)};
  }

 private:
  using Pricings = std::array<std::unique_ptr<detail::Pricing>, 2>;

  struct Outcome {
    detail::Solution solution;
    std::array<Eigen::VectorXd, 2> potentials;
    Iteration record;
  };

  /// Sets feasible potentials from the multipliers of the kernel's columns, and returns their dual objective.
  static double lower_bound(const Eigen::VectorXd& multipliers, const detail::Layout& layout,
                            const detail::KernelRequest& request, const Pricings& pricing, Outcome& outcome) {
    const std::array weights{&request.a, &request.b};
    std::size_t side = layout.transposed ? 0 : 1;
    Eigen::VectorXd offers =
        (weights[side]->array() > 0).select(detail::to_caller_order(multipliers, layout.cols), -infinity);
    double bound = 0;
    for (int pass = 0; pass < 2; ++pass) {
      side = 1 - side;
      Eigen::VectorXd lowest = detail::no_threshold(weights[side]->size());
      detail::lower_to(pricing[side]->below(lowest, offers, 1), offers, lowest);
      offers = (lowest.array() < infinity).select(lowest, -infinity);
      outcome.potentials[side] = lowest.cwiseMin(detail::unreachable);
      bound += weights[side]->dot(outcome.potentials[side]);
    }
    return bound;
  }

  Outcome iterate(const detail::KernelSetup& setup, const detail::KernelRequest& request, const Pricings& pricing,
                  detail::Driver& driver) const {
    using namespace detail;
    const double shrink = ratio.positive("ratio", 0.4);
    require(shrink <= 1, "ratio is ", shrink, ": it must not exceed 1");
    const Index most_sweeps = sweeps.at_least(1, "sweeps", 5000);
    const double seconds = budget.seconds.non_negative("budget.seconds", infinity);
    // An optimum of zero has no relative gap, so a smaller one is compared with this.
    const double least_scale = 1e-2 * setup.epsilon.easy * request.a.sum();
    const Stopwatch clock;
    double epsilon = setup.epsilon.target;
    Outcome outcome;
    Eigen::VectorXd start;
    for (double beta = epsilon, earlier_share = 0;; beta *= shrink) {
      const Sinkhorn settings{
          .tolerance = std::clamp(0.003 * outcome.record.error, std::min(0.01 * driver.tolerance(), 1e-3), 1e-3),
          // The first evaluation counts as a sweep.
          .budget = {.iterations = most_sweeps + 1, .seconds = std::max(seconds - clock.seconds(), 0.0)}};
      const auto solve_from = [&](const Eigen::VectorXd& first) {
        Driver inner{"ProximalPoint", settings, 0};
        return SinkhornLoop(settings.acceleration, {}, setup.epsilon.easy, inner)
            .solve(*setup.kernel, epsilon, first, true);
      };
      const Eigen::VectorXd before = std::move(outcome.solution.g);
      outcome.solution = solve_from(start);
      // An error that one step leaves is harder to remove at the next, smaller ε.
      if (!sweeps.is_set() && outcome.solution.error > 10 * settings.tolerance && clock.seconds() < seconds)
        outcome.solution = solve_from({});
      const Eigen::VectorXd& g = outcome.solution.g;
      const Eigen::VectorXd multipliers =
          earlier_share == 0 ? g : g + earlier_share / (1 - earlier_share) * (g - before);
      const double bound = lower_bound(multipliers, setup.layout, request, pricing, outcome);
      const double cost = outcome.solution.cost;
      const double gap =
          Dual::relative(std::abs(cost - bound), std::max({std::abs(cost), std::abs(bound), least_scale}));
      outcome.record = {std::max(gap, outcome.solution.error), outcome.solution.error, gap, cost, epsilon};
      if (driver.interrupted() || !driver.proceed(outcome.record) || epsilon < 1e-12 * setup.epsilon.easy)
        return outcome;
      earlier_share = 1 / (1 + epsilon / (beta * shrink));
      start = multipliers + earlier_share * (g - multipliers);
      epsilon *= earlier_share;
    }
  }
};

}  // namespace ot
