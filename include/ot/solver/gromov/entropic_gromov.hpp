// Entropic Gromov-Wasserstein: minimises the cost + ε KL(P | a⊗b), under any rule for the marginals. It follows the
// product coupling, as the textbook method does, unless the search of FrankWolfe finds a clearly better basin.
//
//   auto result = ot::solve(problem, ot::EntropicGromov{.epsilon = 1e-3});
#pragma once

#include <ot/solver/gromov/entropic_iteration.hpp>
#include <ot/solver/gromov/search.hpp>

namespace ot {

/// One iteration is one entropic solve of the problem itself.
struct EntropicGromov {
  /// The weight of the entropy against the cost. Relative, the default, refers to the gradient at the first start.
  Epsilon epsilon{};
  /// As for FrankWolfe: with 1, there is no search.
  Count starts{};
  Seed seed{};
  /// Bounds the marginal error, and the mean square of what one more round would change the gradient by, over ε²: by
  /// default 1e-6, or 1e-4 for float input.
  Number tolerance{};
  /// By default 5,000.
  Count max_iterations{};
  /// The first round is always made.
  Budget budget{};
  Progress progress{};

  template <class P>
  [[nodiscard]] auto solve(const P& problem) const {
    using namespace detail;
    static_assert(QuadraticProblem<P>, "ot::EntropicGromov solves a GromovProblem: for a Problem use ot::Sinkhorn");
    Driver driver = driver_for<P>();
    const SearchSettings settings = search_settings(*this);
    auto runner = runner_for(problem);
    const Instance instance = instance_of(problem, pieces_of(problem));
    if (settings.starts == 1) return runner.run(instance, Blend{1, {}}, driver);
    const Ladder ladder(instance);
    Index rung = 0;
    while (std::max(ladder[rung].rows(), ladder[rung].cols()) > 400) ++rung;
    const auto rough = [&](const Blend& first) {
      const Budget limits{.iterations = 100, .seconds = settings.seconds / 4};
      Driver trial{"EntropicGromov", EntropicGromov{.budget = limits}, 1e-4};
      return runner.run(ladder[rung], first, trial);
    };
    const auto searched = rough(BasinSearch(ladder, settings).best_on(rung).plan);
    const auto textbook = rough({1, {}});
    const bool clearly_better = searched.objective < textbook.objective - 0.01 * std::abs(textbook.objective);
    const auto& plan = (clearly_better ? searched : textbook).plan;
    if (rung == 0) return runner.run(instance, plan, driver);
    Blend lifted{0, flows_of(plan)};
    for (; rung > 0; --rung) lifted = ladder.lift(rung, lifted);
    return runner.run(instance, lifted, driver);
  }

  /// Starts from a plan, or from that of a result, without a search.
  template <QuadraticProblem P, detail::HoldsPlan Previous>
  [[nodiscard]] auto solve(const P& problem, const Previous& previous) const {
    detail::Driver driver = driver_for<P>();
    const auto& plan = detail::earlier_plan(problem, previous);
    return runner_for(problem).run(detail::instance_of(problem, detail::pieces_of(problem)), plan, driver);
  }

 private:
  template <QuadraticProblem P>
  [[nodiscard]] detail::Driver driver_for() const {
    return {"EntropicGromov", *this, detail::default_tolerance<typename P::Scalar>, 5'000};
  }

  template <QuadraticProblem P>
  [[nodiscard]] detail::EntropicRunner<typename P::Scalar> runner_for(const P& problem) const {
    static_cast<void>(epsilon.resolve(1));
    detail::MarginalPolicy policy{.cols = {.rho = 0}};
    if constexpr (MarginalRule<typename P::Marginals>) {
      policy = detail::marginal_policy(problem.marginals, problem.mu, problem.nu);
    }
    return {detail::kernel_request(problem, policy, epsilon, {}), policy};
  }
};

}  // namespace ot
