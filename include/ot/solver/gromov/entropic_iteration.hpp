// The fixed-point iteration of entropic Gromov-Wasserstein. A state stands for the gradient at some plan; a round
// solves the entropic problem with that cost, and gives the state of its solution. Rounds are extrapolated by
// Anderson's method, and one that raises the objective is taken back and damped.
#pragma once

#include <ot/solver/entropic/anderson.hpp>
#include <ot/solver/gromov/cloud_rounds.hpp>
#include <ot/solver/gromov/matrix_rounds.hpp>

namespace ot::detail {

template <Real T, class Rounds>
class EntropicIteration {
 public:
  EntropicIteration(Rounds& rounds, const Instance& instance, Driver& driver)
      : rounds_(&rounds), scale_(instance.scale / instance.mass), mass_(instance.mass), driver_(&driver) {}

  /// `tolerance` is that of the first entropic solve.
  GromovResult<ScaledPlan<T>> run(Eigen::VectorXd state, double tolerance) {
    EntropicRound<T> best = rounds_->apply(state, tolerance, infinity);
    note(best, state);
    while (!driver_->interrupted() && driver_->proceed(record(best))) {
      const bool extrapolated = mixer_.extrapolate(state + damping_ * residual_, visible_residual(), next_);
      const double epsilon = best.inner.epsilon;
      const double goal = std::max(std::min(change_, 1.0), std::sqrt(driver_->tolerance()));
      // An error in the marginals moves the gradient by that share of its scale.
      const double needed = std::clamp(care_ * goal * std::min(0.1 * epsilon / scale_, goal / 30), 1e-12, 1e-3);
      EntropicRound<T> trial = rounds_->apply(next_, needed, 0.03 * care_ * goal * epsilon);
      // If not even a tiny step seems to descend, it is the objective that is too rough to tell.
      const bool blind = damping_ < 1e-8;
      if (blind || trial.objective() <= best.objective() + uncertainty(best) + uncertainty(trial)) {
        best = std::move(trial);
        state.swap(next_);
        tolerance = needed;
        note(best, state);
        if (!blind) continue;
        damping_ = 0.25;
      } else if (extrapolated) {
        damping_ = std::min(2 * damping_, 1.0);
      } else if (tolerance > 2 * needed) {
        // A rough solve understates its objective.
        best = rounds_->apply(state, tolerance = needed, 0);
        note(best, state);
      } else {
        damping_ /= 4;
        care_ = std::max(care_ / 4, 1e-4);
      }
      mixer_.clear();
    }
    rounds_->polish(best);
    return {.cost = best.cost,
            .objective = best.objective(),
            .plan = best.inner.plan,
            .epsilon = best.inner.epsilon,
            .report = driver_->finish(record(best))};
  }

 private:
  [[nodiscard]] double uncertainty(const EntropicRound<T>& round) const {
    return mass_ * (round.inner.report.marginal_error * round.inner.epsilon + round.noise + 1e-12 * scale_);
  }

  void note(const EntropicRound<T>& round, const Eigen::VectorXd& state) {
    residual_ = round.image - state;
    const Index count = state.size() - rounds_->hidden();
    change_ = (residual_.tail(count) / round.inner.epsilon).norm() / std::sqrt(static_cast<double>(count));
  }

  const Eigen::VectorXd& visible_residual() {
    if (rounds_->hidden() == 0) return residual_;
    masked_ = residual_;
    masked_.head(rounds_->hidden()).setZero();
    return masked_;
  }

  [[nodiscard]] Iteration record(const EntropicRound<T>& round) const {
    const double marginal_error = round.inner.report.marginal_error;
    return {.error = std::max(change_ * change_, marginal_error),
            .marginal_error = marginal_error,
            .gap = change_ * change_,
            .objective = round.objective(),
            .epsilon = round.inner.epsilon};
  }

  Rounds* rounds_;
  double scale_;  // Of the entries of the gradient.
  double mass_;
  Driver* driver_;
  AndersonMixer mixer_{5};
  Eigen::VectorXd residual_;
  Eigen::VectorXd masked_;
  Eigen::VectorXd next_;
  double change_ = infinity;  // The root mean square of the residual, over ε.
  double damping_ = 1;
  double care_ = 1;  // Tightens the entropic solves once steps have failed.
};

/// Runs the iteration on an instance, or on a coarser copy of it, from a Blend or from any plan.
template <Real T>
struct EntropicRunner {
  KernelRequest request;  ///< For the instance itself. The first run fixes a Relative ε.
  MarginalPolicy policy;

  template <class First>
  GromovResult<ScaledPlan<T>> run(const Instance& instance, const First& first, Driver& driver) {
    const KernelRequest scaled{instance.a(), instance.b() * (request.b.sum() / instance.nu.total_mass()),
                               request.epsilon, request.memory};
    const auto iterate = [&]<class Rounds>(Rounds rounds) {
      EntropicIteration<T, Rounds> iteration(rounds, instance, driver);
      return iteration.run(rounds.state_of(first), Plan<First> ? std::max(0.01 * driver.tolerance(), 1e-12) : 1e-3);
    };
    auto result = instance.is_factored() ? iterate(CloudRounds<T>(instance, {scaled, policy}))
                                         : iterate(MatrixRounds<T>(instance, {scaled, policy}));
    request.epsilon = result.epsilon;
    return result;
  }
};

}  // namespace ot::detail
