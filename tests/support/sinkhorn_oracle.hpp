// Entropic transport by the textbook: dense log-domain sweeps in long double, and the optimality conditions of each
// marginal rule. It shares no code with the library.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <limits>

namespace ot::test {

/// P = a bᵀ exp((f + g − C)/ε), entry by entry.
inline Eigen::MatrixXd gibbs_plan(const Eigen::MatrixXd& cost, const Eigen::VectorXd& a, const Eigen::VectorXd& b,
                                  const Eigen::VectorXd& f, const Eigen::VectorXd& g, double epsilon) {
  return Eigen::MatrixXd::NullaryExpr(cost.rows(), cost.cols(), [&](Eigen::Index i, Eigen::Index j) {
    if (a[i] == 0 || b[j] == 0 || std::isinf(cost(i, j))) return 0.0;
    return std::exp((f[i] + g[j] - cost(i, j)) / epsilon + std::log(a[i]) + std::log(b[j]));
  });
}

/// ⟨C, P⟩, where a forbidden pair has no mass.
inline double plan_cost(const Eigen::MatrixXd& cost, const Eigen::MatrixXd& plan) {
  return (plan.array() > 0).select(cost.array() * plan.array(), 0).sum();
}

/// The generalised KL divergence.
inline double relative_entropy(const Eigen::MatrixXd& p, const Eigen::MatrixXd& q) {
  return (p.array() > 0).select(p.array() * (p.array() / q.array()).log(), 0).sum() - p.sum() + q.sum();
}

/// The L1 error of rows plus columns, over the plan's mass.
inline double marginal_error(const Eigen::MatrixXd& plan, const Eigen::VectorXd& a, const Eigen::VectorXd& b) {
  return ((plan.rowwise().sum() - a).lpNorm<1>() + (plan.colwise().sum().transpose() - b).lpNorm<1>()) / plan.sum();
}

struct EntropicAnswer {
  Eigen::MatrixXd plan;
  Eigen::VectorXd f;
  Eigen::VectorXd g;
  double cost = 0;
  double objective = 0;  ///< With the KL penalties, if any.
};

/// Sweeps until the potentials stand still. An infinite ρ keeps that marginal exact.
inline EntropicAnswer long_double_sinkhorn(const Eigen::MatrixXd& cost, const Eigen::VectorXd& a,
                                           const Eigen::VectorXd& b, double epsilon,
                                           double rho_a = std::numeric_limits<double>::infinity(),
                                           double rho_b = std::numeric_limits<double>::infinity()) {
  using Long = Eigen::Matrix<long double, Eigen::Dynamic, 1>;
  const auto respond = [&](const Eigen::MatrixXd& lines, const Eigen::VectorXd& weights, const Long& other,
                           double rho) {
    Long potential(lines.rows());
    Long exponents(lines.cols());
    for (Eigen::Index i = 0; i < lines.rows(); ++i) {
      long double top = -std::numeric_limits<long double>::infinity();
      for (Eigen::Index j = 0; j < lines.cols(); ++j) {
        exponents[j] = (other[j] - lines(i, j)) / epsilon;
        if (weights[j] > 0) top = std::max(top, exponents[j]);
      }
      long double sum = 0;
      for (Eigen::Index j = 0; j < lines.cols(); ++j) {
        if (weights[j] > 0) sum += weights[j] * std::exp(exponents[j] - top);
      }
      potential[i] = -epsilon * (top + std::log(sum)) / (1 + epsilon / rho);
    }
    return potential;
  };
  const Eigen::MatrixXd transposed = cost.transpose();
  Long f;
  Long g = Long::Zero(b.size());
  for (int sweep = 0; sweep < 100'000; ++sweep) {
    f = respond(cost, b, g, rho_a);
    const Long next = respond(transposed, a, f, rho_b);
    const bool still = (next - g).cwiseAbs().maxCoeff() < 1e-13L * epsilon;
    g = next;
    if (still) break;
  }
  EntropicAnswer answer{.plan = {}, .f = f.cast<double>(), .g = g.cast<double>()};
  answer.plan = gibbs_plan(cost, a, b, answer.f, answer.g, epsilon);
  answer.cost = plan_cost(cost, answer.plan);
  answer.objective = answer.cost + epsilon * relative_entropy(answer.plan, a * b.transpose());
  if (std::isfinite(rho_a)) answer.objective += rho_a * relative_entropy(answer.plan.rowwise().sum(), a);
  if (std::isfinite(rho_b)) answer.objective += rho_b * relative_entropy(answer.plan.colwise().sum().transpose(), b);
  return answer;
}

}  // namespace ot::test
