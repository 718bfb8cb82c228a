// The gradient of an instance's objective at a plan that changes step by step, and the vertex that it points to.
#pragma once

#include <ot/solver/exact/network_simplex.hpp>
#include <ot/solver/gromov/instance.hpp>

namespace ot::detail {

/// product · (the product coupling) + flows: a plan, or the difference of two.
struct Blend {
  double product = 0;
  Flows flows;

  /// This plus factor · other.
  [[nodiscard]] Blend plus(double factor, const Blend& other) const {
    const double sum = product + factor * other.product;
    return {std::abs(sum) > crumb_share * std::abs(product) ? sum : 0, combined(flows, factor, other.flows)};
  }
};

/// Solves linear problems over an instance's polytope, each from the basis of the one before.
class VertexSolver {
 public:
  void forget() { warm_ = false; }

  /// The potentials of the last solution, for a caller whose cost has changed by row and column offsets.
  [[nodiscard]] Eigen::Map<Eigen::VectorXd> potentials(SideIndex side) {
    return {potentials_[side].data(), potentials_[side].size()};
  }
  [[nodiscard]] bool is_warm() const { return warm_; }

  template <BoundCost C>
  const Flows& solve(const Instance& instance, const C& cost) {
    if (instance.polytope == Polytope::semi_relaxed) return cheapest_columns(instance, cost);
    // The gap of a cost with large offsets says little, and the descent judges the vertex anyway.
    Driver driver{"FrankWolfe", NetworkSimplex{.tolerance = 4}, 0};
    const WarmStart previous{flows_, {potentials_[row_side], potentials_[col_side]}};
    const auto run = [&](const auto& rule) {
      transport_.solve(cost, Totals{instance.mu, instance.nu, rule}, rule, warm_ ? &previous : nullptr, driver);
    };
    instance.is_balanced() ? run(Balanced{}) : run(Partial{instance.mass});
    flows_ = transport_.solution.flows;
    potentials_ = transport_.solution.potentials;
    warm_ = true;
    return flows_;
  }

 private:
  template <BoundCost C>
  const Flows& cheapest_columns(const Instance& instance, const C& cost) {
    flows_.clear();
    for (const Pair& pair :
         make_pricing(cost)->below(no_threshold(cost.rows()), Eigen::VectorXd::Zero(cost.cols()), 1)) {
      if (instance.a()[pair.row] > 0) flows_.push_back(flow_at(pair.row, pair.col, instance.a()[pair.row]));
    }
    if (flows_.size() < (instance.a().array() > 0).count()) {
      throw Infeasible("FrankWolfe: the fused cost forbids every pair of an atom of mu, so no plan is feasible");
    }
    return flows_ = sorted(std::move(flows_));
  }

  ExactTransport transport_;
  Flows flows_;
  BothSides<Buffer<double>> potentials_;
  bool warm_ = false;
};

class PlanGradient {
 public:
  PlanGradient() = default;
  PlanGradient(const PlanGradient&) = delete;
  PlanGradient& operator=(const PlanGradient&) = delete;
  virtual ~PlanGradient() = default;

  /// Goes to a plan, which need not be feasible, and forgets the past.
  virtual void reset(const Blend& plan) = 0;
  virtual void move(const Blend& change) = 0;

  /// ⟨gradient, flows⟩.
  [[nodiscard]] virtual double slope(const Flows& flows) const = 0;

  /// Σ L(Cxᵢₖ, Cyⱼₗ) Dᵢⱼ Dₖₗ, for flows of either sign.
  [[nodiscard]] virtual double distortion(const Flows& flows) const = 0;

  /// The best way for two flows to swap their targets, as a change of the plan; empty if none gains, or none is sought.
  [[nodiscard]] virtual Flows exchange(const Flows& /*plan*/) const { return {}; }

  /// The feasible plan of least slope.
  virtual const Flows& vertex() = 0;
};

}  // namespace ot::detail
