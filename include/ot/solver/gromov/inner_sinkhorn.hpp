// The entropic solves inside EntropicGromov: one linearised cost after another, each from the potentials of the last.
#pragma once

#include <ot/solver/entropic/sinkhorn.hpp>

namespace ot::detail {

/// One entropic solve, with what the Gromov-Wasserstein objective makes of its plan.
template <Real T>
struct EntropicRound {
  Result<ScaledPlan<T>> inner;
  Eigen::VectorXd image{};  ///< The state that stands for the gradient at the plan.
  double cost = 0;          ///< Of the GromovProblem.
  double penalty = 0;       ///< The entropy, and any terms of the marginals.
  double noise = 0;         ///< Bounds the rounding of the entries of the image, if they were taken in float.

  [[nodiscard]] double objective() const { return cost + penalty; }
};

template <Real T>
class InnerSinkhorn {
 public:
  /// A ρ of 0 on the columns leaves them free, and is solved as the limit of a vanishing penalty.
  InnerSinkhorn(KernelRequest request, MarginalPolicy policy) : request_(std::move(request)), policy_(policy) {}

  [[nodiscard]] const KernelRequest& request() const { return request_; }
  [[nodiscard]] bool is_balanced() const { return policy_.is_balanced(); }

  /// The gradient exceeds `cost`, which is read by row, by `col_offsets` and some row offsets. The first call fixes a
  /// Relative ε.
  template <BoundCost C>
  EntropicRound<T> solve(const C& cost, const Eigen::VectorXd& col_offsets, double tolerance) {
    Driver driver{"Sinkhorn", Sinkhorn<>{.tolerance = tolerance, .budget = {.iterations = 20'000}}, 0};
    const KernelSetup setup = make_kernel(cost, request_);
    const double epsilon = setup.epsilon.target;
    request_.epsilon = epsilon;
    if (policy_.cols.rho == 0) policy_.cols.rho = 1e-14 * epsilon;
    if (g_.size() > 0) g_ = to_kernel_order(Eigen::VectorXd(g_ - col_offsets), setup.layout.cols);
    SinkhornLoop loop(AutoAcceleration{}, policy_, setup.epsilon.easy, driver);
    auto solution = loop.solve(*setup.kernel, epsilon, std::move(g_), false);
    // An inner solve that stalls is no failure yet: the outer iteration counts its error.
    const double error = std::exchange(solution.error, 0);
    EntropicRound<T> round{sinkhorn_result<T>(std::move(solution), setup, request_, driver)};
    round.inner.report.marginal_error = error;
    round.penalty = round.inner.objective - round.inner.cost;
    g_ = (round.inner.g.array().abs() < 1e280).select(round.inner.g + col_offsets, 0);
    return round;
  }

 private:
  KernelRequest request_;
  MarginalPolicy policy_;
  Eigen::VectorXd g_;
};

}  // namespace ot::detail
