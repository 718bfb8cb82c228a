// A Gromov-Wasserstein problem: two measures, each with a cost among its own atoms. It asks for the plan P that
// minimises (1 − α) ⟨M, P⟩ + α Σ L(Cxᵢₖ, Cyⱼₗ) Pᵢⱼ Pₖₗ, where α = 1 unless the problem is fused.
//
//   ot::GromovProblem shapes{ot::PointCloud{X}, ot::SqEuclidean{}, ot::PointCloud{Y}, ot::SqEuclidean{}};
//   ot::GromovProblem graphs{a, ot::DenseCost{A}, b, ot::DenseCost{B}, ot::Fused{ot::DenseCost{M}, 0.5}};
#pragma once

#include <ot/problem/problem.hpp>

namespace ot {

/// L(x, y) = (x − y)², the default.
struct SquareLoss {};

/// L(x, y) = x log(x/y) − x + y, for costs that are not negative. It would be infinite at y = 0, so the entries of
/// cost_y are raised to `floor` times the largest of them.
struct KLLoss {
  KLLoss() = default;
  explicit KLLoss(Number relative_floor) : floor(relative_floor.positive("KLLoss: floor")) {}

  double floor = 1e-15;
};

/// P1 = a, and Pᵀ1 is free: the weights of nu are an output.
struct SemiRelaxed {};

/// Adds the cost M between the atoms of mu and those of nu, with weight 1 − α.
template <std::copy_constructible C>
struct Fused {
  Fused(C cost_xy, Number structure_weight) : cost(std::move(cost_xy)), alpha(structure_weight) {
    detail::require(alpha >= 0 && alpha <= 1, "Fused: alpha is ", alpha, ": it must lie between 0 and 1");
  }

  C cost;
  double alpha;
};

/// Stands in for Fused in a problem that has no cost between the spaces.
struct Unfused {
  static constexpr double alpha = 1;
};

template <class L>
concept GromovLoss = std::same_as<L, SquareLoss> || std::same_as<L, KLLoss>;

template <class R>
concept GromovMarginals =
    std::same_as<R, Balanced> || std::same_as<R, Partial> || std::same_as<R, KL> || std::same_as<R, SemiRelaxed>;

namespace detail {

template <class F>
inline constexpr bool is_fused = false;
template <class C>
inline constexpr bool is_fused<Fused<C>> = true;

template <class Option, class Default>
concept SameKindOfOption = (std::same_as<Default, Unfused> && (is_fused<Option> || std::same_as<Option, Unfused>)) ||
                           (std::same_as<Default, Balanced> && GromovMarginals<Option>) ||
                           (std::same_as<Default, SquareLoss> && GromovLoss<Option>);

/// The first option of the same kind as Default, or else a Default.
template <class Default>
Default pick_option() {
  return {};
}
template <class Default, class First, class... Rest>
auto pick_option([[maybe_unused]] const First& first, [[maybe_unused]] const Rest&... rest) {
  if constexpr (SameKindOfOption<First, Default>) {
    return first;
  } else {
    return pick_option<Default>(rest...);
  }
}

template <class Default, class... Options>
using PickedOption = decltype(pick_option<Default>(std::declval<Options>()...));

template <class Default, class... Options>
inline constexpr int has_option = static_cast<int>((SameKindOfOption<Options, Default> || ...));

}  // namespace detail

template <DiscreteMeasure Mu, std::copy_constructible Cx, DiscreteMeasure Nu, std::copy_constructible Cy,
          class F = Unfused, GromovMarginals R = Balanced, GromovLoss L = SquareLoss>
struct GromovProblem {
  using Source = Mu;
  using Target = Nu;
  using CostX = Cx;
  using CostY = Cy;
  using Fusion = F;
  using Marginals = R;
  using Loss = L;
  /// float only if both spaces are.
  using Scalar = std::common_type_t<detail::CommonScalar<Mu, Nu>, typename detail::CostScalar<Cx>::Type,
                                    typename detail::CostScalar<Cy>::Type>;
  static constexpr bool is_fused = detail::is_fused<F>;

  /// The options are a Fused, a rule for the marginals and a loss; each may be left out.
  template <class... Options>
  GromovProblem(Mu source, Cx source_cost, Nu target, Cy target_cost, const Options&... options)
      : mu(std::move(source)),
        cost_x(std::move(source_cost)),
        nu(std::move(target)),
        cost_y(std::move(target_cost)),
        fused(detail::pick_option<Unfused>(options...)),
        marginals(detail::pick_option<Balanced>(options...)),
        loss(detail::pick_option<SquareLoss>(options...)) {
    static_assert(CostBetween<Cx, Mu, Mu> && CostBetween<Cy, Nu, Nu>,
                  "GromovProblem needs a cost among the atoms of each measure: for a Histogram use DenseCost or "
                  "SparseCost; for SqEuclidean and other costs between points use PointCloud or Grid");
    static_assert(detail::has_option<Unfused, Options...> + detail::has_option<Balanced, Options...> +
                          detail::has_option<SquareLoss, Options...> ==
                      sizeof...(Options),
                  "GromovProblem takes at most one Fused, one of Balanced, Partial, KL and SemiRelaxed, and one of "
                  "SquareLoss and KLLoss; in place of TV use Partial");
  }

  Mu mu;
  Cx cost_x;
  Nu nu;
  Cy cost_y;
  F fused;
  R marginals;
  L loss;
};

template <class Mu, class Cx, class Nu, class Cy, class... Options>
GromovProblem(Mu, Cx, Nu, Cy, Options...)
    -> GromovProblem<Mu, Cx, Nu, Cy, detail::PickedOption<Unfused, Options...>,
                     detail::PickedOption<Balanced, Options...>, detail::PickedOption<SquareLoss, Options...>>;

/// Any GromovProblem.
template <class P>
concept QuadraticProblem =
    std::same_as<P, GromovProblem<typename P::Source, typename P::CostX, typename P::Target, typename P::CostY,
                                  typename P::Fusion, typename P::Marginals, typename P::Loss>>;

/// What a Gromov-Wasserstein solver returns.
template <class P>
struct GromovResult {
  double cost = 0;       ///< (1 − α) ⟨M, P⟩ + α Σ L(Cxᵢₖ, Cyⱼₗ) Pᵢⱼ Pₖₗ.
  double objective = 0;  ///< What the solver minimised: the cost, plus any entropy and penalties.
  P plan;
  double epsilon = 0;
  Report report;
};

}  // namespace ot
