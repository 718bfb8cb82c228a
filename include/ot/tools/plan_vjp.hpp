// The vector-Jacobian product of an entropic plan: the gradient of ⟨W, P⟩, by implicit differentiation of the
// optimality conditions. With multipliers α and β that solve one linear system, Z = P ⊙ (W − α ⊕ β) gives −Z/ε for the
// cost.
#pragma once

#include <ot/core/conjugate_gradients.hpp>
#include <ot/core/simd_vector.hpp>
#include <ot/cost/cost_block.hpp>
#include <ot/plan/dense_plan.hpp>
#include <ot/solver/entropic/marginal_policy.hpp>
#include <ot/tools/gradient.hpp>

namespace ot {
namespace detail {

/// Vectors over its points hold the rows and then the columns.
class PlanAdjoint {
 public:
  PlanAdjoint(const CostBlock& cost, const Eigen::VectorXd& a, const Eigen::VectorXd& b, const Eigen::VectorXd& f,
              const Eigen::VectorXd& g, double epsilon, const MarginalPolicy& policy)
      : n_(a.size()),
        m_(b.size()),
        epsilon_(epsilon),
        partial_(policy.is_partial()),
        weights_(n_ + m_),
        density_(n_, m_),
        softness_(n_ + m_),
        slack_(n_ + m_) {
    weights_ << a, b;
    parallel_ranges(n_, 16, 2 * static_cast<double>(m_), [&](Range rows) {
      cost.tile(rows, {0, m_}, &density_(rows.begin, 0), m_);
      for (Index i = rows.begin; i < rows.end; ++i) {
        density_.row(i) = exp_of(((f[i] + g.array() - density_.row(i).transpose().array()) / epsilon).min(700));
      }
    });
    ratios_ = spread(Eigen::VectorXd::Ones(n_ + m_));
    for (Index v = 0; v < n_ + m_; ++v) {
      const SideRule& rule = v < n_ ? policy.rows : policy.cols;
      softness_[v] = epsilon / rule.rho;
      const double potential = v < n_ ? f[v] : g[v - n_];
      slack_[v] = rule.is_clamped() && !partial_ && (potential <= rule.lower || potential >= rule.upper);
    }
    if (!partial_) return;
    slack_.head(n_) = f.array() >= highest_potential(f, a);
    slack_.tail(m_) = g.array() >= highest_potential(g, b);
  }

  /// Returns the slopes in the weights, and overwrites W with those in the cost.
  WeightSlopes pull_back(RowMatrix<double>& cotangent) const {
    Eigen::VectorXd loads = Eigen::VectorXd::Zero(n_ + m_);
    for (Index i = 0; i < n_; ++i) {
      const Eigen::VectorXd line = density_.row(i).cwiseProduct(cotangent.row(i));
      loads[i] = simd::dot(line.data(), &weights_[n_], m_);
      loads.tail(m_) += weights_[i] * line;
    }
    const Eigen::VectorXd multipliers = solve(loads);
    Eigen::VectorXd slopes = loads - spread(multipliers);
    // The columns with mass to spare make up for any change in the others.
    if (partial_) slopes.tail(m_) -= multipliers[spare_column()] * ratios_.tail(m_);
    for (Index i = 0; i < n_; ++i) {
      const auto residual = cotangent.row(i).array() - multipliers[i] - multipliers.tail(m_).transpose().array();
      cotangent.row(i) =
          -weights_[i] / epsilon_ * density_.row(i).array() * weights_.tail(m_).transpose().array() * residual;
    }
    return {slopes.head(n_), slopes.tail(m_)};
  }

 private:
  /// For each point, the sum over the other side of density × weight × x.
  [[nodiscard]] Eigen::VectorXd spread(const Eigen::VectorXd& x) const {
    const Eigen::VectorXd weighted = weights_.cwiseProduct(x);
    Eigen::VectorXd sums = Eigen::VectorXd::Zero(n_ + m_);
    const auto parts = parallel_map(n_, divide_up(n_, 16), 0.3 * static_cast<double>(m_), [&](Range rows) {
      Eigen::VectorXd part = Eigen::VectorXd::Zero(m_);
      for (Index i = rows.begin; i < rows.end; ++i) {
        sums[i] = simd::dot(&density_(i, 0), &weighted[n_], m_);
        simd::add_scaled(part.data(), weighted[i], &density_(i, 0), m_);
      }
      return part;
    });
    for (const Eigen::VectorXd& part : parts) sums.tail(m_) += part;
    return sums;
  }

  [[nodiscard]] Index spare_column() const {
    Index v = n_;
    while (!slack_[v]) ++v;
    return v;
  }

  /// A point at a bound has no multiplier, except that under Partial the columns at theirs share one.
  [[nodiscard]] Eigen::VectorXd solve(const Eigen::VectorXd& loads) const {
    const Index shared = partial_ ? spare_column() : -1;
    const auto expand = [&](const Eigen::VectorXd& x) {
      Eigen::VectorXd full = slack_.select(0, x);
      if (partial_) full.tail(m_) = slack_.tail(m_).select(x[shared], x.tail(m_));
      return full;
    };
    const auto collect = [&](const Eigen::VectorXd& per_weight) {
      const Eigen::VectorXd full = weights_.cwiseProduct(per_weight) / weights_.sum();
      Eigen::VectorXd x = slack_.select(0, full);
      if (partial_) x[shared] = slack_.tail(m_).select(full.tail(m_), 0).sum();
      return x;
    };
    const Eigen::VectorXd stiffness = ratios_.array() * (1 + softness_.array());
    const Eigen::VectorXd diagonal = collect(stiffness);
    const auto multiply = [&](const Eigen::VectorXd& x) {
      const Eigen::VectorXd full = expand(x);
      return collect(stiffness.cwiseProduct(full) + spread(full));
    };
    const auto precondition = [&](const Eigen::VectorXd& x) -> Eigen::VectorXd {
      return (diagonal.array() > 1e-290).select(x.cwiseQuotient(diagonal), 0);
    };
    const LinearSolution found =
        conjugate_gradients(multiply, precondition, collect(loads), 1e-11, 1000 + 10 * (n_ + m_));
    if (!(found.error <= 1e-8)) {
      throw NotConverged(message("plan_vjp: the linear system reached only ", found.error, "; raise epsilon"),
                         {.status = Status::iteration_limit, .iterations = found.iterations});
    }
    return expand(found.x);
  }

  Index n_;
  Index m_;
  double epsilon_;
  bool partial_;
  Eigen::VectorXd weights_;
  RowMatrix<double> density_;                    // P over a⊗b.
  Eigen::VectorXd ratios_;                       // Mass over weight.
  Eigen::VectorXd softness_;                     // ε/ρ.
  Eigen::Array<bool, Eigen::Dynamic, 1> slack_;  // Whether the potential is at a bound of TV or Partial.
};

}  // namespace detail

/// `cotangent` is the n×m derivative of some loss with respect to the plan of `result`, which Sinkhorn or Greenkhorn
/// found. Returns the gradient of that loss: `a`, `b`, the matrix `cost`, and `x` and `y` as for gradient().
template <DiscreteProblem P, detail::Differentiable R, DenseExpression W>
[[nodiscard]] auto plan_vjp(const P& problem, const R& result, const W& cotangent) {
  using namespace detail;
  static_assert(!ApproximatesKernel<typename P::Cost>,
                "ot::plan_vjp forms the exact plan, so it has no use for Nystrom, Lcn or PositiveFeatures: leave the "
                "adaptor out");
  require_result_of("plan_vjp", problem, result);
  require(result.epsilon > 0, "plan_vjp: the result has epsilon 0: only an entropic plan has a derivative");
  require_cost_shape("plan_vjp: cotangent", cotangent.rows(), cotangent.cols(), problem.mu.size(), problem.nu.size());
  require_fits("plan_vjp", cotangent.rows(), cotangent.cols(), sizeof(double), "differentiate the objective instead");
  RowMatrix<double> entries = cotangent.derived().matrix().template cast<double>();
  require_finite("plan_vjp: cotangent", entries);
  const WeightSlopes weights =
      PlanAdjoint(CostBlock(problem.bound_cost()), problem.mu.masses(), problem.nu.masses(), result.f, result.g,
                  result.epsilon, marginal_policy(problem.marginals, problem.mu, problem.nu))
          .pull_back(entries);
  return assemble_gradient<P>(weights, Eigen::MatrixXd(entries), [&] {
    if constexpr (MovableProblem<P>)
      return point_slopes(problem.cost, problem.mu, problem.nu, DensePlan{view(entries)});
  });
}

}  // namespace ot
