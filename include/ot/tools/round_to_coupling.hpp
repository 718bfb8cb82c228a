// Turns a plan whose marginals are nearly right into an exact coupling (after Altschuler, Weed and Rigollet): rows and
// columns that carry too much are scaled down, and a sparse correction supplies what is then missing.
#pragma once

#include <ot/problem/rebound.hpp>
#include <ot/solver/exact/network_simplex.hpp>
#include <ot/tools/transport_cost.hpp>

namespace ot {

/// diag(u) P diag(v) + S, where u and v are at most 1 and S has fewer than n + m entries.
template <Plan P>
class RoundedPlan : public detail::PlanInterface<RoundedPlan<P>, typename P::Scalar> {
 public:
  RoundedPlan(P plan, Eigen::VectorXd u, Eigen::VectorXd v, SparsePlan<double> correction)
      : plan_(std::move(plan)), u_(std::move(u)), v_(std::move(v)), correction_(std::move(correction)) {}

  [[nodiscard]] Index rows() const { return u_.size(); }
  [[nodiscard]] Index cols() const { return v_.size(); }

  /// Calls visit(i, j, mass) for the entries of both terms, so a pair may come twice.
  template <std::invocable<Index, Index, double> Visit>
  void for_each(const Visit& visit) const {
    detail::for_each_entry(plan_, [&](Index i, Index j, double mass) { visit(i, j, u_[i] * mass * v_[j]); });
    correction_.for_each(visit);
  }

  [[nodiscard]] Eigen::MatrixXd multiply(const Eigen::MatrixXd& values, detail::Orientation orientation) const {
    const bool plain = orientation == detail::Orientation::plain;
    const Eigen::MatrixXd scaled = (plain ? v_ : u_).asDiagonal() * values;
    const Eigen::MatrixXd product = plain ? plan_.apply(scaled) : plan_.apply_transpose(scaled);
    return (plain ? u_ : v_).asDiagonal() * product + correction_.multiply(values, orientation);
  }

  void fill(Matrix<typename P::Scalar>& matrix) const {
    matrix.setZero();
    for_each([&](Index i, Index j, double mass) { matrix(i, j) += static_cast<typename P::Scalar>(mass); });
  }

 private:
  P plan_;
  Eigen::VectorXd u_;
  Eigen::VectorXd v_;
  SparsePlan<double> correction_;
};

namespace detail {

/// The north-west corner rule.
inline Flows staircase(Eigen::VectorXd supply, Eigen::VectorXd demand) {
  Flows flows;
  for (Index i = 0, j = 0; i < supply.size() && j < demand.size();) {
    const double mass = std::min(supply[i], demand[j]);
    if (mass > 0) flows.push_back(flow_at(i, j, mass));
    supply[i] -= mass;
    demand[j] -= mass;
    ++(supply[i] > 0 ? j : i);
  }
  return flows;
}

}  // namespace detail

/// The result differs from `plan` by at most twice its marginal error, in L1. Forbidden pairs stay empty; it may then
/// have to differ by more, and Infeasible is thrown if there is no coupling.
template <DiscreteProblem P, Plan Inexact>
[[nodiscard]] RoundedPlan<Inexact> round_to_coupling(const P& problem, const Inexact& plan) {
  using namespace detail;
  static_assert(std::same_as<typename P::Marginals, Balanced>, "ot::round_to_coupling needs Balanced marginals");
  const Eigen::VectorXd& a = problem.mu.masses();
  const Eigen::VectorXd b = balancing_factor(problem.mu, problem.nu) * problem.nu.masses();
  require(plan.rows() == a.size() && plan.cols() == b.size(), "round_to_coupling: the plan has shape ", plan.rows(),
          " x ", plan.cols(), " but the measures have sizes ", a.size(), " and ", b.size(), ": they must agree");
  const auto shrinkage = [](const Eigen::VectorXd& sums, const Eigen::VectorXd& weights) -> Eigen::VectorXd {
    require(sums.allFinite() && sums.minCoeff() >= 0,
            "round_to_coupling: the plan's sums must be finite and not negative");
    return (sums.array() > weights.array()).select(weights.cwiseQuotient(sums), 1);
  };
  const Eigen::VectorXd u = shrinkage(plan.apply(Eigen::VectorXd::Ones(b.size())), a);
  const Eigen::VectorXd sums = plan.apply_transpose(u);
  const Eigen::VectorXd v = shrinkage(sums, b);
  const Eigen::VectorXd rows = u.cwiseProduct(plan.apply(v));
  const Eigen::VectorXd cols = v.cwiseProduct(sums);

  const auto cost = problem.bound_cost();
  Flows flows = staircase((a - rows).cwiseMax(0), (b - cols).cwiseMax(0));
  if (std::ranges::all_of(flows, [&](const Flow& flow) { return cost(flow.row, flow.col) < infinity; })) {
    return {plan, u, v, {a.size(), b.size(), std::move(flows)}};
  }
  // The correction cannot take mass off a pair, so it may find a way only once a share of the plan has been released.
  for (double released = std::max(1 - rows.sum() / a.sum(), 1e-12);; released = std::min(4 * released, 1.0)) {
    const Eigen::VectorXd supply = (a - (1 - released) * rows).cwiseMax(0);
    const Eigen::VectorXd demand = (b - (1 - released) * cols).cwiseMax(0);
    try {
      const auto rest = rebound_problem(cost, supply, demand * (supply.sum() / demand.sum()));
      return {plan, (1 - released) * u, v, NetworkSimplex{}.solve(rest).plan};
    } catch (const Infeasible&) {
      if (released == 1) throw;
    }
  }
}

}  // namespace ot
