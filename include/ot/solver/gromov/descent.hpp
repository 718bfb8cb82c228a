// Frank-Wolfe descent from one start. The plan is a mixture of vertices. Each step finds the vertex of least slope and
// moves weight to it, from the whole plan or from its worst vertex alone, by an exact line search.
#pragma once

#include <ot/solver/gromov/cloud_gradient.hpp>
#include <ot/solver/gromov/matrix_gradient.hpp>

namespace ot::detail {

/// Where a descent begins. One that is not `kept` only lends its gradient, and need not be feasible.
struct Origin {
  Blend plan;
  bool kept = false;
  bool at_rest = false;  ///< An earlier descent found that no step gains anything.
};

inline std::unique_ptr<PlanGradient> gradient_of(const Instance& instance) {
  if (instance.is_factored()) return std::make_unique<MomentGradient>(instance);
  return std::make_unique<MatrixGradient>(instance);
}

class VertexDescent {
 public:
  explicit VertexDescent(const Instance& instance)
      : instance_(&instance),
        gradient_(gradient_of(instance)),
        product_features_(instance.features.forbids() ? 0
                                                      : (1 - instance.alpha) * instance.product_factor() *
                                                            instance.features.between(instance.a(), instance.b())) {}

  void begin(const Origin& start) {
    gradient_->reset(start.plan);
    plan_ = start.plan;
    if (!start.kept) {
      Blend vertex{0, gradient_->vertex()};
      gradient_->move(vertex.plus(-1, plan_));
      plan_ = std::move(vertex);
    }
    atoms_.assign(1, {plan_, 1});
    gap_ = infinity;
    measure();
  }

  /// Takes the best step unless it gains no more than `tolerance`. Returns its gain over the size of the objective.
  double step(double tolerance) {
    if (is_perfect()) return gap_ = 0;
    const Blend vertex{0, gradient_->vertex()};
    Step best = line_search(vertex.plus(-1, plan_), 1);
    const double size = std::max(size_, instance_->noise());
    gap_ = -best.slope > instance_->noise() ? -best.slope / size : 0;
    const Index worst = best.length < 1 && atoms_.size() > 1 ? worst_atom() : -1;
    Step swap = worst < 0 ? Step{} : line_search(vertex.plus(-1, atoms_[worst].plan), atoms_[worst].weight);
    const double gain = std::max(best.gain, swap.gain);
    if (gain <= instance_->noise()) return 0;
    if (gain <= tolerance * size) return gain / size;
    // Dropping a vertex is worth a smaller gain, since it ends the zigzag that the vertex causes.
    if (swap.gain > best.gain || (swap.gain > 0 && swap.length == atoms_[worst].weight)) {
      atoms_[worst].weight -= swap.length;
      best = std::move(swap);
    } else {
      for (Atom& atom : atoms_) atom.weight *= 1 - best.length;
    }
    advance(vertex, best);
    return gain / size;
  }

  /// Lets pairs of flows swap their targets while that gains, and says whether any did. Among few atoms this leaves
  /// local minima that no slope points out of.
  bool exchange() {
    Index count = 0;
    for (; count < 4 * instance_->rows() && plan_.product == 0 && !is_perfect(); ++count) {
      const Blend change{0, gradient_->exchange(plan_.flows)};
      if (change.flows.empty()) break;
      gradient_->move(change);
      plan_ = plan_.plus(1, change);
    }
    if (count == 0) return false;
    atoms_.assign(1, {plan_, 1});
    measure();
    return true;
  }

  [[nodiscard]] double value() const { return value_; }

  /// The Frank-Wolfe gap before the last step, over the size of the objective.
  [[nodiscard]] double gap() const { return gap_; }

  [[nodiscard]] const Blend& plan() const { return plan_; }

 private:
  struct Atom {
    Blend plan;
    double weight = 0;
  };

  struct Step {
    Blend direction;
    double slope = 0;
    double length = 0;
    double gain = 0;
  };

  [[nodiscard]] bool is_perfect() const { return instance_->features.never_negative() && value_ <= instance_->noise(); }

  /// Twice the bilinear form of the distortion between the product coupling and a blend.
  [[nodiscard]] double against_product(const Blend& blend) const {
    return 2 * blend.product * instance_->product.loss + weighted_sum(blend.flows, instance_->product);
  }

  [[nodiscard]] double slope(const Blend& blend) const {
    const double sparse = gradient_->slope(blend.flows);
    if (blend.product == 0) return sparse;
    return sparse + blend.product * (product_features_ + instance_->alpha * against_product(plan_));
  }

  [[nodiscard]] Step line_search(Blend direction, double longest) const {
    double curvature = gradient_->distortion(direction.flows);
    if (direction.product != 0) {
      curvature += direction.product * (against_product(direction) - direction.product * instance_->product.loss);
    }
    curvature *= instance_->alpha;
    Step step{.direction = {}, .slope = slope(direction), .length = longest};
    if (curvature > 0) step.length = std::clamp(-step.slope / (2 * curvature), 0.0, longest);
    step.gain = -step.length * (step.slope + step.length * curvature);
    step.direction = std::move(direction);
    return step;
  }

  [[nodiscard]] Index worst_atom() const {
    std::pair<double, Index> worst{-infinity, 0};
    for (Index k = 0; k < atoms_.size(); ++k) worst = std::max(worst, {slope(atoms_[k].plan), k});
    return worst.second;
  }

  /// The old atoms have given up their weight already.
  void advance(const Blend& vertex, Step& step) {
    std::erase_if(atoms_, [](const Atom& atom) { return atom.weight <= 0; });
    const auto known = std::ranges::find_if(
        atoms_, [&](const Atom& atom) { return atom.plan.product == 0 && atom.plan.flows == vertex.flows; });
    (known != atoms_.end() ? *known : atoms_.emplace_back(Atom{vertex, 0})).weight += step.length;
    step.direction.product *= step.length;
    for (Flow& flow : step.direction.flows) flow.mass *= step.length;
    gradient_->move(step.direction);
    plan_ = atoms_.size() == 1 ? vertex : plan_.plus(1, step.direction);
    std::erase_if(plan_.flows, [](const Flow& flow) { return flow.mass <= 0; });
    measure();
  }

  /// The slope of a plan at itself counts its linear part once and its quadratic part twice.
  void measure() {
    const double linear = instance_->feature_cost(plan_.flows) + plan_.product * product_features_;
    const double quadratic = (slope(plan_) - linear) / 2;
    value_ = linear + quadratic;
    size_ = std::abs(linear) + std::abs(quadratic);
  }

  const Instance* instance_;
  std::unique_ptr<PlanGradient> gradient_;
  double product_features_;
  Blend plan_;
  Buffer<Atom> atoms_;
  double value_ = 0;
  double size_ = 0;
  double gap_ = infinity;
};

/// The objective of a sparse plan.
inline double cost_of(const Instance& instance, const Flows& plan) {
  const double distortion = instance.is_factored() ? blend_moments(instance, {0, plan}).distortion()
                                                   : stored_distortion(instance.distortion, plan);
  return instance.feature_cost(plan) + instance.alpha * std::max(distortion, 0.0);
}

}  // namespace ot::detail
