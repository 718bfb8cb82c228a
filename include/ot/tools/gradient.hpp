// The gradient of a result's objective. By the envelope theorem it needs no further solve: the potentials give the
// derivatives in the weights, and the plan those in the cost and the points.
//
//   X -= rate * ot::gradient(problem, ot::solve(problem)).x;
#pragma once

#include <ot/core/vector_math.hpp>
#include <ot/tools/point_slopes.hpp>

namespace ot {

/// Under Balanced marginals, only changes that keep the two totals equal have a derivative.
struct WeightSlopes {
  Eigen::VectorXd a;
  Eigen::VectorXd b;
};

/// The derivative with respect to the entries of the cost: a plan or a matrix.
template <class Entries>
struct CostSlopes {
  Entries cost;
};

/// Has the members of each part that the problem can be differentiated in.
template <class... Parts>
struct Gradient : WeightSlopes, Parts... {};

namespace detail {

template <class R>
concept Differentiable = Plan<decltype(R::plan)> && requires(const R& result) {
  result.f;
  result.g;
  result.epsilon;
};

template <TransportProblem P, Differentiable R>
void require_result_of(std::string_view owner, const P& problem, const R& result) {
  require(result.f.size() == problem.mu.size() && result.g.size() == problem.nu.size(), owner,
          ": the result has sizes ", result.f.size(), " and ", result.g.size(), " but the measures have sizes ",
          problem.mu.size(), " and ", problem.nu.size(), ": it must be the result of this problem");
}

/// Adds the points' slopes if the problem has any.
template <TransportProblem P, class Entries, std::invocable Slopes>
auto assemble_gradient(WeightSlopes weights, Entries entries, [[maybe_unused]] const Slopes& slopes) {
  if constexpr (MovableProblem<P>) {
    return Gradient<CostSlopes<Entries>, PointSlopes>{std::move(weights), {std::move(entries)}, slopes()};
  } else {
    return Gradient<CostSlopes<Entries>>{std::move(weights), {std::move(entries)}};
  }
}

/// Each point's mass over its weight, Σⱼ bⱼ exp((fᵢ + gⱼ − Cᵢⱼ)/ε), which a point of no weight has too.
template <DiscreteProblem P, Differentiable R>
Eigen::VectorXd mass_ratios(const P& problem, const R& result, bool sources) {
  const Eigen::VectorXd& own = sources ? problem.mu.masses() : problem.nu.masses();
  const Eigen::VectorXd& other = sources ? problem.nu.masses() : problem.mu.masses();
  const Eigen::VectorXd ones = Eigen::VectorXd::Ones(other.size());
  Eigen::VectorXd ratios = (sources ? result.plan.apply(ones) : result.plan.apply_transpose(ones)).cwiseQuotient(own);
  if (own.minCoeff() > 0) return ratios;
  const auto cost = sources ? problem.bound_cost() : problem.bound_cost().transposed();
  const Eigen::ArrayXd offers = (sources ? result.g : result.f) + result.epsilon * log_of(other);
  parallel_for(own.size(), static_cast<double>(own.size() * other.size()), [&](Index k) {
    if (own[k] > 0) return;
    Eigen::ArrayXd line(other.size());
    cost.tile({k, k + 1}, {0, other.size()}, line.data(), other.size());
    ratios[k] = exp_of((offers - line + (sources ? result.f : result.g)[k]) / result.epsilon).sum();
  });
  return ratios;
}

template <DiscreteProblem P, Differentiable R>
Eigen::VectorXd weight_slopes(const P& problem, const R& result, bool sources) {
  using Rule = typename P::Marginals;
  Eigen::ArrayXd slopes = sources ? result.f : result.g;
  Eigen::ArrayXd ratios = Eigen::ArrayXd::Ones(slopes.size());
  if constexpr (std::same_as<Rule, KL>) {
    if (const double rho = sources ? problem.marginals.rho_a : problem.marginals.rho_b; rho < infinity) {
      ratios = exp_of(-slopes / rho);
      slopes = slopes.unaryExpr([rho](double potential) { return -rho * std::expm1(-potential / rho); });
    }
  } else if constexpr (!std::same_as<Rule, Balanced>) {
    if (result.epsilon > 0) ratios = mass_ratios(problem, result, sources);
  }
  if constexpr (std::same_as<Rule, Partial>) {
    // The points with mass to spare share the highest potential, and more of them changes nothing.
    const Eigen::VectorXd& weights = sources ? problem.mu.masses() : problem.nu.masses();
    slopes = (slopes - (weights.array() > 0).select(slopes, -infinity).maxCoeff()).min(0);
  }
  if (result.epsilon == 0) return slopes;
  return slopes + result.epsilon * ((sources ? problem.nu.total_mass() : problem.mu.total_mass()) - ratios);
}

}  // namespace detail

/// Has `a`, `b` and `cost`, which is the plan; also `x` and `y` where the cost between points has a derivative. Where
/// the objective has a kink, it is one of the subgradients.
template <DiscreteProblem P, detail::Differentiable R>
[[nodiscard]] auto gradient(const P& problem, const R& result) {
  using namespace detail;
  require_result_of("gradient", problem, result);
  return assemble_gradient<P>({weight_slopes(problem, result, true), weight_slopes(problem, result, false)},
                              result.plan, [&] {
                                if constexpr (MovableProblem<P>)
                                  return point_slopes(problem.cost, problem.mu, problem.nu, result.plan);
                              });
}

/// Of a Sinkhorn divergence. It has `a` and `b`, with `x` and `y` between points, or the matrix `cost` for a DenseCost.
template <DiscreteProblem P, class Divergence>
  requires detail::Differentiable<decltype(Divergence::cross)>
[[nodiscard]] auto gradient(const P& problem, const Divergence& result) {
  const auto cross = gradient(problem, result.cross);
  const auto source = gradient(Problem{problem.mu, problem.mu, problem.cost, problem.marginals}, result.source);
  const auto target = gradient(Problem{problem.nu, problem.nu, problem.cost, problem.marginals}, result.target);
  const double surplus = result.epsilon * (problem.mu.total_mass() - problem.nu.total_mass());
  WeightSlopes weights{(cross.a - (source.a + source.b) / 2).array() + surplus,
                       (cross.b - (target.a + target.b) / 2).array() - surplus};
  if constexpr (detail::MovableProblem<P>) {
    return Gradient<PointSlopes>{std::move(weights),
                                 {cross.x - (source.x + source.y) / 2, cross.y - (target.x + target.y) / 2}};
  } else if constexpr (requires { problem.cost.matrix(); }) {
    const Eigen::MatrixXd entries =
        (cross.cost.dense() - (source.cost.dense() + target.cost.dense()) / 2).template cast<double>();
    return Gradient<CostSlopes<Eigen::MatrixXd>>{std::move(weights), {entries}};
  } else {
    return Gradient<>{std::move(weights)};
  }
}

}  // namespace ot
