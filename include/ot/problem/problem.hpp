// A transport problem: two measures, a cost, and a rule for the marginals.
#pragma once

#include <ot/cost/bind.hpp>
#include <ot/cost/metrics.hpp>
#include <ot/problem/marginals.hpp>

namespace ot {

template <Measure Mu, Measure Nu, std::copy_constructible C = SqEuclidean, MarginalRule R = Balanced>
struct Problem {
  using Source = Mu;
  using Target = Nu;
  using Cost = C;
  using Marginals = R;
  /// float only if all the data are.
  using Scalar = std::common_type_t<detail::CommonScalar<Mu, Nu>, typename detail::CostScalar<C>::Type>;

  Problem(Mu source, Nu target, C ground_cost = {}, R rule = {})
      : mu(std::move(source)), nu(std::move(target)), cost(std::move(ground_cost)), marginals(rule) {}

  /// The cost between the atoms of mu and nu. Binding checks its input, so solvers do it once.
  [[nodiscard]] auto bound_cost() const
    requires DiscreteMeasure<Mu> && DiscreteMeasure<Nu> && CostBetween<C, Mu, Nu>
  {
    return bind_cost(cost, mu, nu);
  }

  Mu mu;
  Nu nu;
  C cost;
  R marginals;
};

template <Measure Mu, Measure Nu>
Problem(Mu, Nu) -> Problem<Mu, Nu>;
template <Measure Mu, Measure Nu, class C>
Problem(Mu, Nu, C) -> Problem<Mu, Nu, C>;
template <Measure Mu, Measure Nu, class C, MarginalRule R>
Problem(Mu, Nu, C, R) -> Problem<Mu, Nu, C, R>;

/// Any Problem.
template <class P>
concept TransportProblem =
    std::same_as<P, Problem<typename P::Source, typename P::Target, typename P::Cost, typename P::Marginals>>;

/// A Problem between discrete measures whose cost has entries.
template <class P>
concept DiscreteProblem = TransportProblem<P> && requires(const P& problem) { problem.bound_cost(); };

}  // namespace ot
