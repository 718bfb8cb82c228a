// Gromov-Wasserstein without regularisation: a search over many starts on coarse copies of the problem, then
// conditional gradient steps on a warm network simplex. The plan is sparse and stationary; the problem is not convex,
// so it need not be the global optimum.
//
//   auto result = ot::solve(ot::GromovProblem{ot::PointCloud{X}, ot::SqEuclidean{}, ot::PointCloud{Y},
//   ot::SqEuclidean{}});
#pragma once

#include <ot/solver/gromov/search.hpp>

namespace ot {
namespace detail {

struct Stationary {
  Flows plan;
  double cost = 0;
  Report report;
};

inline Stationary descend_to_rest(const Instance& instance, const Origin& origin, Driver& driver) {
  if (origin.at_rest) {
    const double cost = cost_of(instance, origin.plan.flows);
    const Iteration last{
        .error = 0, .marginal_error = instance.marginal_error(origin.plan.flows), .gap = 0, .objective = cost};
    if (!driver.interrupted()) driver.proceed(last);
    return {origin.plan.flows, cost, driver.finish(last)};
  }
  VertexDescent descent(instance);
  descent.begin(origin);
  double error = infinity;
  for (bool more = !driver.interrupted(); more;) {
    error = descent.step(driver.tolerance());
    more = driver.proceed({.error = error, .marginal_error = 0, .gap = descent.gap(), .objective = descent.value()});
  }
  const Blend& plan = descent.plan();
  Stationary result{plan.flows, plan.product == 0 ? cost_of(instance, plan.flows) : descent.value(), {}};
  if (plan.product != 0) {
    Flows product;
    for (const Index i : support_of(instance.a())) {
      for (const Index j : support_of(instance.b()))
        product.push_back(flow_at(i, j, instance.a()[i] * instance.b()[j]));
    }
    result.plan = combined(plan.flows, plan.product * instance.product_factor(), product);
    if (instance.features.never_negative()) result.cost = std::max(result.cost, 0.0);
  }
  result.report =
      driver.finish({.error = error, .marginal_error = instance.marginal_error(result.plan), .gap = descent.gap()});
  return result;
}

}  // namespace detail

/// One iteration is one step of the last descent, on the problem itself.
struct FrankWolfe {
  /// By default from 2 for small problems to 64. With 1 there is no search: the descent begins at the product coupling.
  Count starts{};
  Seed seed{};
  /// Bounds what one more step would gain, as a share of the objective: by default 1e-7.
  Number tolerance{};
  /// By default 10,000.
  Count max_iterations{};
  /// A run that is cut short returns a feasible plan. The search takes at most half of the seconds.
  Budget budget{};
  Progress progress{};

  template <class P>
  [[nodiscard]] auto solve(const P& problem) const {
    return run(problem, std::nullopt);
  }

  /// Descends from a plan, or from that of a result, without a search.
  template <QuadraticProblem P, detail::HoldsPlan Previous>
  [[nodiscard]] auto solve(const P& problem, const Previous& previous) const {
    return run(problem, detail::flows_of(detail::earlier_plan(problem, previous)));
  }

 private:
  template <class P>
  [[nodiscard]] auto run([[maybe_unused]] const P& problem,
                         [[maybe_unused]] std::optional<detail::Flows> earlier) const {
    using namespace detail;
    static_assert(QuadraticProblem<P>, "ot::FrankWolfe solves a GromovProblem: for a Problem use ot::NetworkSimplex");
    constexpr bool relaxed = std::same_as<typename P::Marginals, KL>;
    static_assert(
        !relaxed,
        "ot::FrankWolfe cannot solve KL marginals, on any cost: use ot::EntropicGromov, or Partial marginals");
    if constexpr (QuadraticProblem<P> && !relaxed) {
      Driver driver{"FrankWolfe", *this, 1e-7, 10'000};
      const SearchSettings settings = search_settings(*this);
      Pieces pieces = pieces_of(problem);
      // Solving a problem and its mirror image in the same order gives them the same value.
      const bool swapped = std::same_as<typename P::Loss, SquareLoss> &&
                           !std::same_as<typename P::Marginals, SemiRelaxed> && !pieces.are_in_order();
      if (swapped) pieces.swap_sides();
      if (swapped && earlier) earlier = transposed(std::move(*earlier));
      const Instance instance = instance_of(problem, std::move(pieces));
      Stationary found = descend_to_rest(
          instance, earlier ? origin_at(instance, std::move(*earlier)) : find_origin(instance, settings), driver);
      return GromovResult<SparsePlan<typename P::Scalar>>{
          .cost = found.cost,
          .objective = found.cost,
          .plan = {problem.mu.size(), problem.nu.size(),
                   swapped ? transposed(std::move(found.plan)) : std::move(found.plan)},
          .report = found.report};
    }
  }
};

}  // namespace ot
