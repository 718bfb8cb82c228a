// The quadratic part of a GromovProblem, in double and free of its types. Both losses split as
// L(x, y) = f(x) + g(y) − w · h(x) k(y), so with p = P1 and q = Pᵀ1
//
//   Σ L(Cxᵢₖ, Cyⱼₗ) Pᵢⱼ Pₖₗ = pᵀ f(Cx) p + qᵀ g(Cy) q − w ⟨h(Cx) P k(Cy)ᵀ, P⟩.
#pragma once

#include <optional>
#include <ot/problem/gromov_problem.hpp>
#include <ot/solver/gromov/relation.hpp>

namespace ot::detail {

/// One side of the loss.
struct Space {
  SharedRelation costs;
  SharedRelation cross;  ///< h(Cx) or k(Cy).
  SharedRelation own;    ///< f(Cx) or g(Cy); null where that is the square of the costs.

  [[nodiscard]] Index size() const { return costs->size(); }

  /// Null unless the costs are squared distances under the square loss.
  [[nodiscard]] const CloudRelation* cloud() const {
    return own ? nullptr : dynamic_cast<const CloudRelation*>(costs.get());
  }

  /// The gradient of pᵀ f(C) p.
  [[nodiscard]] Eigen::VectorXd own_gradient(const Eigen::VectorXd& p) const {
    const auto half = [&](Orientation orientation) -> Eigen::VectorXd {
      return own ? Eigen::VectorXd(own->apply(p, orientation)) : costs->apply_squares(p, orientation);
    };
    if (costs->is_symmetric()) return 2 * half(Orientation::plain);
    return half(Orientation::plain) + half(Orientation::transposed);
  }
};

/// The gradient of the loss at a factored plan: entry (i, j) is rowsᵢ + colsⱼ + leftᵢ · rightⱼ.
struct FactoredGradient {
  Eigen::VectorXd rows;
  Eigen::VectorXd cols;
  Eigen::MatrixXd left;
  Eigen::MatrixXd right;
  double loss = 0;  ///< At that plan; never negative.

  double operator()(Index i, Index j) const { return rows[i] + cols[j] + left.row(i).dot(right.row(j)); }
};

inline void append_columns(Eigen::MatrixXd& matrix, const Eigen::MatrixXd& more) {
  matrix.conservativeResize(Eigen::NoChange, matrix.cols() + more.cols());
  matrix.rightCols(more.cols()) = more;
}

class Distortion {
 public:
  Distortion(const SharedRelation& source, const SharedRelation& target, SquareLoss /*loss*/ = {})
      : x{source, source, nullptr}, y{target, target, nullptr} {}

  Distortion(const SharedRelation& source, const SharedRelation& target, KLLoss loss) : cross_weight(1), kl_(loss) {
    const SharedMatrix<double> Cx = non_negative("cost_x", *source);
    const SharedMatrix<double> Cy = non_negative("cost_y", *target);
    const double floor = std::max(loss.floor * Cy.map().maxCoeff(), std::numeric_limits<double>::min());
    const auto mapped = [](const SharedMatrix<double>& C, const auto& function) {
      return std::make_shared<const DenseRelation>(C.map().unaryExpr(function));
    };
    const SharedRelation raised = mapped(Cy, [&](double c) { return std::max(c, floor); });
    x = {source, source, mapped(Cx, [](double c) { return c > 0 ? c * std::log(c) - c : 0; })};
    y = {raised, mapped(raised->matrix(), [](double c) { return std::log(c); }), raised};
  }

  /// The same loss between other costs.
  [[nodiscard]] Distortion between(const SharedRelation& source, const SharedRelation& target) const {
    return kl_ ? Distortion(source, target, *kl_) : Distortion(source, target);
  }

  [[nodiscard]] bool is_square_loss() const { return !x.own; }

  [[nodiscard]] bool is_symmetric() const { return x.costs->is_symmetric() && y.costs->is_symmetric(); }

  /// At P = U Vᵀ, in the time of a few products of the costs with U and V.
  [[nodiscard]] FactoredGradient linearise(const Eigen::MatrixXd& U, const Eigen::MatrixXd& V) const {
    using enum Orientation;
    const Eigen::VectorXd p = times(U, Eigen::MatrixXd(V.colwise().sum().transpose()));
    const Eigen::VectorXd q = times(V, Eigen::MatrixXd(U.colwise().sum().transpose()));
    FactoredGradient gradient{x.own_gradient(p), y.own_gradient(q), x.cross->apply(U, plain), y.cross->apply(V, plain)};
    const double cross = tall_product(U, gradient.left).cwiseProduct(tall_product(V, gradient.right)).sum();
    gradient.loss = std::max((p.dot(gradient.rows) + q.dot(gradient.cols)) / 2 - cross_weight * cross, 0.0);
    if (!is_symmetric()) {
      append_columns(gradient.left, x.cross->apply(U, transposed));
      append_columns(gradient.right, y.cross->apply(V, transposed));
    }
    gradient.left *= is_symmetric() ? -2 * cross_weight : -cross_weight;
    return gradient;
  }

  Space x;
  Space y;
  double cross_weight = 2;  ///< w.

 private:
  static SharedMatrix<double> non_negative(std::string_view name, const Relation& costs) {
    SharedMatrix<double> C = costs.matrix();
    Index i = 0;
    Index k = 0;
    const double least = C.map().minCoeff(&i, &k);
    // Squared distances that were expanded may fall below zero by a rounding.
    require(least >= -64 * machine_epsilon * C.map().maxCoeff(), "GromovProblem: ", name, "(", i, ", ", k, ") is ",
            least, ": KLLoss needs costs that are not negative");
    return C;
  }

  std::optional<KLLoss> kl_;
};

/// Refuses a largest cost whose square, or the sums of such squares, a double cannot hold.
inline void require_squarable(std::string_view name, double largest) {
  require(largest == 0 || (largest < 1e140 && largest > 1e-140), "GromovProblem: ", name, " reaches ", largest,
          ", so its squares leave the range of a double: rescale it");
}

inline SharedRelation dense_relation(std::string_view name, RowMatrix<double> values) {
  require_finite(message("GromovProblem: ", name), values);
  require_squarable(name, values.cwiseAbs().maxCoeff());
  return std::make_shared<const DenseRelation>(std::move(values));
}

/// The costs among the atoms of a measure. A cost with an operator of its own specialises this.
template <class Cost>
struct RelationFor {
  template <DiscreteMeasure M>
  static SharedRelation make(std::string_view name, const Cost& cost, const M& measure) {
    if constexpr (std::same_as<Cost, SqEuclidean>) {
      require_finite("points", measure.points());
      Eigen::MatrixXd factor = CloudRelation::factor_of(measure.points(), measure.masses());
      require_squarable(name, factor.rightCols<1>().maxCoeff());
      return std::make_shared<const CloudRelation>(std::move(factor));
    } else if constexpr (std::same_as<decltype(bind_cost(cost, measure, measure)), ListedCost>) {
      return std::make_shared<const SparseRelation>(bind_cost(cost, measure, measure));
    } else {
      return dense_relation(name, entries_of(bind_cost(cost, measure, measure)));
    }
  }
};

/// Binds and checks both inner costs. The fused term, bind_cost(problem.fused.cost, mu, nu), is not part of it.
template <QuadraticProblem P>
Distortion distortion_of(const P& problem) {
  const SharedRelation source = RelationFor<typename P::CostX>::make("cost_x", problem.cost_x, problem.mu);
  return {source, RelationFor<typename P::CostY>::make("cost_y", problem.cost_y, problem.nu), problem.loss};
}

}  // namespace ot::detail
