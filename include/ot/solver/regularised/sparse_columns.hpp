// Squared-L2 transport with at most k non-zeros in each column (Liu, Puigcerver and Blondel). The solver finds the
// optimum of the tightest convex relaxation, and then cuts the columns in which pairs tie down to k entries. The
// columns keep their sums, but the rows in general cannot.
#pragma once

#include <ot/solver/regularised/column_budget.hpp>
#include <ot/solver/regularised/quadratic_transport.hpp>

namespace ot {
namespace detail {

/// Given the level τ of each column, the mass up to τ has a linear cost. Proximal steps turn that jump in a pair's
/// response into a ramp, and τ climbs its own gradient between them.
class SupportRelaxation {
 public:
  SupportRelaxation(QuadraticTransport& transport, double gamma, Index k)
      : transport_(&transport),
        response_(&transport.dual.response),
        gamma_(gamma),
        k_(k),
        even_(transport.masses().tail(transport.pool.cols()) / static_cast<double>(k)),
        gains_(Eigen::VectorXd::Ones(even_.size())),
        last_steps_(Eigen::VectorXd::Zero(even_.size())) {
    response_->caps = even_;
  }

  /// The gap and the objective of the relaxation, and the marginal error of its own plan.
  Iteration run(Driver& driver) {
    const double first_width = typical_cost();
    double width = first_width;
    Iteration record;
    // A growing γ keeps the pool from growing faster than the plan.
    for (double gamma = std::min(gamma_, width / even_.mean());; gamma = std::min(8 * gamma, gamma_)) {
      response_->steepness = even_ / width;
      response_->reach = 4 * width;
      const double goal = std::clamp(0.1 * record.error, std::min(0.1 * driver.tolerance(), 1e-3), 1e-3);
      const double error = transport_->solve_pool(gamma, goal, [](double) { return true; });
      const bool complete = !transport_->grow(0, width);
      record = certify();
      record.marginal_error = error;
      record.error = complete && gamma == gamma_ ? std::max(record.gap, error) : infinity;
      if (driver.interrupted() || !driver.proceed(record)) return record;
      advance();
      if (complete && error <= goal) width = std::max(width / 2, 1e-2 * first_width);
    }
  }

 private:
  /// The median of the pool's reduced costs that are not ties.
  [[nodiscard]] double typical_cost() const {
    Buffer<double> costs;
    for (const PoolPair& pair : transport_->pool.pairs) {
      if (pair.cost > 0) costs.push_back(pair.cost);
    }
    if (costs.empty()) return gamma_ * even_.mean();
    std::ranges::nth_element(costs, costs.begin() + costs.size() / 2);
    return costs[costs.size() / 2];
  }

  /// The dual objective, and the Fenchel-Young gap between it and the masses.
  [[nodiscard]] Iteration certify() const {
    const PairPool& pool = transport_->pool;
    const auto k = static_cast<double>(k_);
    double dual = transport_->linear_value();
    double excess = 0;
    double penalty = 0;
    Buffer<double> masses;
    for (Index j = 0; j < pool.cols(); ++j) {
      const double cap = response_->caps[j];
      double conjugate = gamma_ * cap * k * cap / 2;
      masses.clear();
      for (const Index e : pool.column(j)) {
        const double slack = transport_->slack(pool.pairs[e]);
        if (const double mass = transport_->mass(pool.pairs[e]); mass > 0) {
          masses.push_back(mass);
          excess -= mass * (slack + gamma_ * cap);
        }
        if (slack > 0) conjugate += slack * (cap + slack / (2 * gamma_));
      }
      const double norm = gamma_ / 2 * squared_support_norm(masses, k_);
      penalty += norm;
      excess += norm + conjugate;
      dual += gamma_ * cap * k * even_[j] - conjugate;
    }
    return {.gap = std::max(excess, 0.0) / std::max(std::abs(dual), penalty), .objective = dual};
  }

  /// Centres the ramps on the present masses, and moves each τ towards Σ min(p, τ) = k τ, faster while it keeps its
  /// direction.
  void advance() {
    PairPool& pool = transport_->pool;
    const auto k = static_cast<double>(k_);
    Buffer<double> masses;
    for (Index j = 0; j < pool.cols(); ++j) {
      double& cap = response_->caps[j];
      double overflow = 0;
      masses.clear();
      for (const Index e : pool.column(j)) {
        PoolPair& pair = pool.pairs[e];
        masses.push_back(transport_->mass(pair));
        overflow += std::max(masses.back() - cap, 0.0);
        pair.held = response_->ramp(pair, transport_->slack(pair));
      }
      const double step = even_[j] - overflow / k - cap;
      const bool steady = step * std::exchange(last_steps_[j], step) >= 0;
      gains_[j] = std::clamp(gains_[j] * (steady ? 1.5 : 0.25), 1.0, k);
      // τ = 0 solves that equation too, so it must not stay far below the other root.
      const double least = std::max(cap, saturation_level(masses, k_)) / 2;
      cap = std::min(std::max(cap + gains_[j] * step, least), even_[j]);
    }
  }

  QuadraticTransport* transport_;
  MassResponse* response_;
  double gamma_;
  Index k_;
  Eigen::VectorXd even_;  // b/k, the highest that τ can be.
  Eigen::VectorXd gains_;
  Eigen::VectorXd last_steps_;
};

}  // namespace detail

/// `objective` is the optimum of the relaxation, a lower bound for every coupling with such columns. The report's
/// `marginal_error` is that of the returned plan, and the tolerance does not bound it.
struct SparseColumns {
  /// k, which has no default.
  Count non_zeros{};
  /// γ, as for SquaredL2.
  Number weight{};
  /// Bounds the relative gap of the relaxation (1e-4).
  Number tolerance{};
  /// By default 10,000 proximal steps.
  Count max_iterations{};
  Budget budget{};
  Progress progress{};

  template <class P>
  [[nodiscard]] auto solve(const P& problem) const {
    using namespace detail;
    static_assert(BalancedOnEntries<P>,
                  "ot::SparseColumns needs Balanced marginals and a cost with entries: for KL, TV or Partial "
                  "marginals, and for Nystrom, Lcn or PositiveFeatures, use ot::Sinkhorn");
    Driver driver{"SparseColumns", *this, 1e-4, 10'000};
    const Index k = std::min(non_zeros.at_least(1, "SparseColumns: non_zeros"), problem.mu.size());
    const double gamma = weight.positive("SparseColumns: weight");
    require_fits("SparseColumns: the plan", k, problem.nu.size(), 128, "lower .non_zeros, or use SquaredL2");
    const Eigen::VectorXd& a = problem.mu.masses();
    QuadraticTransport transport(problem.bound_cost(), a,
                                 balancing_factor(problem.mu, problem.nu) * problem.nu.masses());
    Iteration record = SupportRelaxation(transport, gamma, k).run(driver);
    Eigen::VectorXd entries(transport.pool.pairs.size());
    for (Index e = 0; e < entries.size(); ++e) entries[e] = transport.mass(transport.pool.pairs[e]);
    auto result = transport.result<typename P::Scalar>(thinned(transport.pool, entries, transport.masses(), k));
    result.g += gamma * transport.dual.response.caps;
    result.objective = record.objective;
    record.marginal_error =
        (result.plan.apply(Eigen::VectorXd::Ones(problem.nu.size())) - a).cwiseAbs().sum() / a.sum();
    result.report = driver.finish(record);
    return result;
  }
};

}  // namespace ot
