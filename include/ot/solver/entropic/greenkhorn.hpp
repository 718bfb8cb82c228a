// Greenkhorn (Altschuler, Weed and Rigollet): the problem of Sinkhorn, solved by always rescaling the one row or column
// that is furthest from its weight. It stores the kernel twice and runs on one thread, so Sinkhorn is usually faster.
#pragma once

#include <ot/problem/rebound.hpp>
#include <ot/solver/entropic/greedy_scaling.hpp>
#include <ot/solver/entropic/sinkhorn.hpp>

namespace ot {
namespace detail {

/// The library's kernel only checks and measures what the greedy steps find.
inline Solution greedy_solution(GreedyScaling& scaling, const KernelSetup& setup, Eigen::VectorXd g, Driver& driver) {
  const double target = setup.epsilon.target;
  const double tolerance = driver.tolerance();
  const auto dual_at = [&](double epsilon) {
    Precision precision = Precision::needed_for(tolerance);
    precision.single = false;
    Dual dual(*setup.kernel, {}, epsilon, precision,
              column_start(scaling.potential(0), scaling.potential(1), setup, {}));
    dual.evaluate();
    return dual;
  };
  const auto run_stage = [&](double epsilon, double goal) {
    scaling.absorb(g, epsilon);
    for (std::size_t step = 1; !driver.interrupted(); ++step) {
      const double error = scaling.advance();
      const double shown = epsilon == target ? error : infinity;
      driver.proceed({.error = shown, .marginal_error = shown, .epsilon = epsilon});
      if (error <= std::max(goal, 64 * machine_epsilon)) break;
      if (step >= 128 && std::has_single_bit(step)) check_feasible(dual_at(epsilon), tolerance / 4);
    }
    g = scaling.potential(1);
  };
  if (g.size() == 0) {
    g.setZero(setup.layout.transposed ? setup.kernel->a().size() : setup.kernel->b().size());
    for (double epsilon = setup.epsilon.easy; epsilon > 2 * target && !driver.interrupted();) {
      run_stage(epsilon, 1e-2);
      epsilon = epsilon > 1e-13 * setup.epsilon.easy ? epsilon / 4 : 0;
    }
  }
  for (double margin = 0.95;; margin /= 4) {
    run_stage(target, margin * tolerance);
    Solution solution = measure_solution(dual_at(target), tolerance);
    if (solution.error <= tolerance || driver.interrupted() || margin < 0.05) return solution;
  }
}

}  // namespace detail

/// One iteration is n + m updates, which is the work of one Sinkhorn sweep.
struct Greenkhorn {
  /// As for Sinkhorn.
  Epsilon epsilon{};
  /// Bounds the marginal error: by default 1e-6, or 1e-4 for float input.
  Number tolerance{};
  /// By default 100,000.
  Count max_iterations{};
  Budget budget{};
  Progress progress{};

  template <class P>
  [[nodiscard]] auto solve(const P& problem) const {
    return run(problem, {});
  }

  template <class P, detail::HasPotentials Previous>
  [[nodiscard]] auto solve(const P& problem, const Previous& previous) const {
    const Eigen::VectorXd& g = previous.g;
    detail::require(g.size() == problem.nu.size() && previous.f.size() == problem.mu.size() && !g.hasNaN(),
                    "Greenkhorn: a warm start needs potentials of the problem's sizes, without NaN");
    return run(problem, (g.array().abs() < 1e280).select(g, 0));
  }

 private:
  template <class P>
  [[nodiscard]] auto run(const P& problem, const Eigen::VectorXd& start) const {
    using namespace detail;
    static_assert(BalancedOnEntries<P>,
                  "ot::Greenkhorn needs Balanced marginals and a cost with entries: for KL, TV or Partial marginals, "
                  "and for Nystrom, Lcn or PositiveFeatures, use ot::Sinkhorn");
    Driver driver{"Greenkhorn", *this, default_tolerance<typename P::Scalar>, 100'000};
    const bool unit = !epsilon.is_set() && std::same_as<decltype(problem.bound_cost()), FactoredCost<NegativeLogLink>>;
    const Epsilon chosen = unit ? Epsilon{1} : epsilon;
    const KernelRequest request = kernel_request(problem, {}, chosen, 0);
    const auto cost = problem.bound_cost();
    GreedyScaling scaling(cost, request.a, request.b);
    const KernelSetup setup = make_kernel(cost, request);
    return sinkhorn_result<typename P::Scalar>(greedy_solution(scaling, setup, start, driver), setup, request, driver);
  }
};

}  // namespace ot
