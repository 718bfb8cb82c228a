// The Sinkhorn divergence S(μ, ν) = OT(μ, ν) − ½ OT(μ, μ) − ½ OT(ν, ν) + ½ ε (|μ| − |ν|)², where OT is the entropic
// objective. It is zero between equal measures, which the entropic cost is not.
#pragma once

#include <ot/solver/entropic/sinkhorn.hpp>
#include <ot/solver/entropic/symmetric.hpp>

namespace ot {

template <class Term>
struct DivergenceResult {
  double objective = 0;  ///< The divergence.
  double epsilon = 0;    ///< Shared by the three terms.
  Term cross;            ///< The solve of mu against nu.
  Term source;           ///< Of mu against itself.
  Term target;           ///< Of nu against itself.
  Report report;         ///< The sums of their iterations and times, and the worst of the rest.
};

namespace detail {

inline Report combined_report(const Report& first, const Report& second) {
  return {.status = first.converged() ? second.status : first.status,
          .iterations = first.iterations + second.iterations,
          .marginal_error = std::max(first.marginal_error, second.marginal_error),
          .gap = std::max(first.gap, second.gap),
          .seconds = first.seconds + second.seconds,
          .kernel_error = std::max(first.kernel_error, second.kernel_error)};
}

/// Whether the cost can also compare each measure with itself. A matrix can if all three share their atoms.
template <class P>
concept ComparesBothSides = !(PointMeasure<typename P::Source> || PointMeasure<typename P::Target>) ||
                            !requires(const typename P::Cost& cost) { cost.matrix(); };

}  // namespace detail

/// Budgets and limits apply to each of the three solves. A cost given as data must be square, on atoms that both
/// measures share.
template <TransportProblem P, Acceleration A = AutoAcceleration, class Start = AutoStart>
[[nodiscard]] auto sinkhorn_divergence(const P& problem, const Sinkhorn<A, Start>& solver = {}) {
  static_assert(!std::same_as<typename P::Marginals, Partial>,
                "sinkhorn_divergence is not defined for Partial marginals: use Balanced, KL or TV");
  static_assert(detail::ComparesBothSides<P>,
                "sinkhorn_divergence cannot compare a cloud with itself through a DenseCost: use a cost between "
                "points, or Histograms on shared atoms");
  auto cross = solver.solve(problem);
  using Term = decltype(cross);
  const auto against_itself = [&](const auto& measure) {
    const Sinkhorn<detail::SymmetricAcceleration, ZeroStart> symmetric{
        .epsilon = cross.epsilon,
        .memory = solver.memory,
        .tolerance = solver.tolerance.positive("tolerance", detail::default_tolerance<typename P::Scalar>),
        .max_iterations = solver.max_iterations,
        .budget = cross.report.status == Status::stopped ? Budget{.iterations = 0} : solver.budget,
        .progress = solver.progress};
    return symmetric.template solve_as<typename P::Scalar>(Problem{measure, measure, problem.cost, problem.marginals});
  };
  Term source = against_itself(problem.mu);
  Term target = against_itself(problem.nu);
  const double surplus = problem.mu.total_mass() - problem.nu.total_mass();
  double objective =
      cross.objective - (source.objective + target.objective) / 2 + cross.epsilon * surplus * surplus / 2;
  const Report report = detail::combined_report(cross.report, detail::combined_report(source.report, target.report));
  // Between equal measures the three solves cancel only to their tolerance.
  if (objective < 0 && -objective <= 10 * report.marginal_error * cross.epsilon * problem.mu.total_mass())
    objective = 0;
  return DivergenceResult<Term>{objective,         cross.epsilon,     std::move(cross),
                                std::move(source), std::move(target), report};
}

}  // namespace ot
