// A GromovProblem as the full-rank solvers see it: in double, free of the caller's types, and either two clouds with
// everything factored or three stored matrices.
#pragma once

#include <compare>
#include <ot/measure/histogram.hpp>
#include <ot/solver/gromov/distortion.hpp>
#include <ot/solver/gromov/features.hpp>
#include <ot/solver/gromov/flows.hpp>

namespace ot::detail {

/// Up to this many atoms a side, stored matrices are faster than factors and a search needs no coarser problem.
inline constexpr Index small_space = 96;

enum class Polytope : std::uint8_t { balanced, partial, semi_relaxed };

class Instance {
 public:
  Instance(Distortion quadratic, Features linear, double structure_weight, Histogram<double> source,
           Histogram<double> target, Polytope rule, double moved)
      : distortion(std::move(quadratic)),
        features(std::move(linear)),
        alpha(structure_weight),
        mu(std::move(source)),
        nu(std::move(target)),
        polytope(rule),
        mass(moved),
        product(distortion.linearise(a() * (mass / mu.total_mass()), b() / nu.total_mass())),
        scale(alpha * mass *
              (product.rows.cwiseAbs().dot(a()) / mu.total_mass() +
               product.cols.cwiseAbs().dot(b()) / nu.total_mass())) {}

  [[nodiscard]] Index rows() const { return mu.size(); }
  [[nodiscard]] Index cols() const { return nu.size(); }
  [[nodiscard]] const Eigen::VectorXd& a() const { return mu.masses(); }
  [[nodiscard]] const Eigen::VectorXd& b() const { return nu.masses(); }
  [[nodiscard]] bool is_factored() const { return distortion.x.cloud() != nullptr; }
  [[nodiscard]] bool is_balanced() const { return polytope == Polytope::balanced; }

  /// The product coupling is this times a bᵀ.
  [[nodiscard]] double product_factor() const { return mass / mu.total_mass() / nu.total_mass(); }

  /// The rounding error of a loss that is taken from its expansion.
  [[nodiscard]] double noise() const { return 16 * machine_epsilon * scale; }

  /// (1 − α) M, for stored features. A forbidden pair stays so even if α is 1.
  [[nodiscard]] auto weighted_features() const {
    return features.values().unaryExpr([weight = 1 - alpha](double c) { return c < infinity ? weight * c : c; });
  }

  /// (1 − α) ⟨M, P⟩.
  [[nodiscard]] double feature_cost(const Flows& plan) const {
    const double sum = features ? weighted_sum(plan, features) : 0;
    return sum == infinity ? sum : (1 - alpha) * sum;
  }

  /// The L1 distance of a plan from the constraints, over their mass.
  [[nodiscard]] double marginal_error(const Flows& plan) const {
    const FlowSums sums(plan, rows(), cols());
    if (polytope == Polytope::partial) {
      const double excess = (sums.rows - a()).cwiseMax(0).sum() + (sums.cols - b()).cwiseMax(0).sum();
      return (excess + std::abs(sums.rows.sum() - mass)) / mass;
    }
    return ((sums.rows - a()).cwiseAbs().sum() + (is_balanced() ? (sums.cols - b()).cwiseAbs().sum() : 0)) / mass;
  }

  [[nodiscard]] bool admits(const Flows& plan) const {
    return marginal_error(plan) <= 1e-9 && (!features.forbids() || feature_cost(plan) < infinity);
  }

  Distortion distortion;
  Features features;
  double alpha;
  Histogram<double> mu;
  Histogram<double> nu;
  Polytope polytope;
  double mass;               ///< Of every feasible plan.
  FactoredGradient product;  ///< Of the distortion, at the product coupling.
  double scale;              ///< The size of the terms that the loss expands into.
};

inline SharedRelation stored(const SharedRelation& costs) {
  if (dynamic_cast<const DenseRelation*>(costs.get()) != nullptr) return costs;
  return std::make_shared<const DenseRelation>(costs->matrix(), costs->is_symmetric());
}

/// The checked pieces of a problem, before they are put in order.
struct Pieces {
  SharedRelation x;
  SharedRelation y;
  Features features;
  double alpha = 1;
  Eigen::VectorXd a;
  Eigen::VectorXd b;

  /// Whether the pieces come before their mirror image in a fixed order of all problems.
  [[nodiscard]] bool are_in_order() const {
    std::partial_ordering order = compare(view(a), view(b));
    if (std::is_eq(order)) order = compare(data_of(*x), data_of(*y));
    if (std::is_eq(order) && features.is_stored()) {
      order = compare(view(features.values()), view(features.values()).transposed());
    } else if (std::is_eq(order) && features) {
      order = compare(view(features.left()), view(features.right()));
    }
    return std::is_lteq(order);
  }

  void swap_sides() {
    x.swap(y);
    a.swap(b);
    features = features.transposed();
  }

 private:
  static SharedMatrix<double> data_of(const Relation& costs) {
    const auto* cloud = dynamic_cast<const CloudRelation*>(&costs);
    return cloud != nullptr ? view(cloud->factor()) : costs.matrix();
  }

  static std::partial_ordering compare(const SharedMatrix<double>& p, const SharedMatrix<double>& q) {
    if (p.rows() != q.rows() || p.cols() != q.cols())
      return std::pair(p.rows(), p.cols()) <=> std::pair(q.rows(), q.cols());
    for (Index i = 0; i < p.rows(); ++i) {
      for (Index j = 0; j < p.cols(); ++j) {
        if (p(i, j) != q(i, j)) return p(i, j) <=> q(i, j);
      }
    }
    return std::partial_ordering::equivalent;
  }
};

/// Whether the problem is between squared Euclidean clouds, and worth keeping in factors.
template <QuadraticProblem P>
bool factors_pay(const P& problem) {
  if constexpr (std::same_as<typename P::CostX, SqEuclidean> && std::same_as<typename P::CostY, SqEuclidean> &&
                std::same_as<typename P::Loss, SquareLoss>) {
    if constexpr (P::is_fused) {
      if (!Features::can_factor<decltype(bind_cost(problem.fused.cost, problem.mu, problem.nu))>) return false;
    }
    const Index size = std::max(problem.mu.size(), problem.nu.size());
    return size > small_space && size > 8 * std::max(problem.mu.dimension(), problem.nu.dimension());
  }
  return false;
}

template <class Cost, DiscreteMeasure M>
SharedRelation relation_of(std::string_view name, const Cost& cost, const M& measure, bool factored) {
  if constexpr (std::same_as<Cost, SqEuclidean>) {
    if (!factored) return dense_relation(name, entries_of(bind_cost(cost, measure, measure)));
  }
  const SharedRelation costs = RelationFor<Cost>::make(name, cost, measure);
  return factored ? costs : stored(costs);
}

/// The weights are the caller's own.
template <QuadraticProblem P>
Pieces pieces_of(const P& problem) {
  const bool factored = factors_pay(problem);
  for (const Index size : {problem.mu.size(), problem.nu.size()}) {
    if (!factored) require_storable(size, size);
  }
  Pieces pieces{.x = relation_of("cost_x", problem.cost_x, problem.mu, factored),
                .y = relation_of("cost_y", problem.cost_y, problem.nu, factored),
                .features = {},
                .alpha = problem.fused.alpha,
                .a = problem.mu.masses(),
                .b = problem.nu.masses()};
  if constexpr (P::is_fused) {
    const auto cost = bind_cost(problem.fused.cost, problem.mu, problem.nu);
    if constexpr (Features::can_factor<std::remove_const_t<decltype(cost)>>) {
      if (factored) pieces.features = Features::factored(cost);
    }
    if (!factored) pieces.features = Features(entries_of(cost));
  }
  return pieces;
}

/// Under KL marginals this is the balanced problem with the mass of mu, which serves to find a start.
template <QuadraticProblem P>
Instance instance_of(const P& problem, Pieces pieces) {
  using Rule = typename P::Marginals;
  Polytope polytope = std::same_as<Rule, SemiRelaxed> ? Polytope::semi_relaxed : Polytope::balanced;
  double mass = pieces.a.sum();
  if constexpr (std::same_as<Rule, Partial>) {
    polytope = Polytope::partial;
    mass = movable_mass(problem.marginals, problem.mu, problem.nu);
  } else {
    if constexpr (std::same_as<Rule, Balanced>) static_cast<void>(balancing_factor(problem.mu, problem.nu));
    pieces.b *= mass / pieces.b.sum();
  }
  return {Distortion(pieces.x, pieces.y, problem.loss),
          std::move(pieces.features),
          pieces.alpha,
          Histogram{pieces.a},
          Histogram{pieces.b},
          polytope,
          mass};
}

}  // namespace ot::detail
