// The one Sinkhorn loop. A hard problem is approached through easier ones, on a coarser kernel or at a larger ε, and
// each of these stages sweeps until its error is small enough.
#pragma once

#include <ot/core/driver.hpp>
#include <ot/solver/entropic/auto_acceleration.hpp>
#include <ot/solver/entropic/feasibility.hpp>
#include <ot/solver/entropic/solution.hpp>

namespace ot::detail {

inline Iteration record_of(const Dual& dual) {
  return {.error = dual.error(),
          .marginal_error = dual.error(),
          .objective = dual.value() + dual.epsilon() * dual.a().sum() * dual.b().sum(),
          .epsilon = dual.epsilon()};
}

/// Remembers the best point of a stage, and notices when neither the error nor the dual improves any more.
class StageWatch {
 public:
  /// Returns false once the stage has stalled.
  bool note(const Dual& dual) {
    at_best_ = dual.error() < least_error_ || best_.size() == 0;
    if (at_best_) {
      least_error_ = std::isnan(dual.error()) ? infinity : dual.error();
      best_ = dual.g;
    }
    ++sweeps_;
    if (least_error_ < 0.9999 * marked_error_ || dual.value() > marked_value_ + dual.noise()) {
      marked_error_ = least_error_;
      marked_value_ = std::max(marked_value_, dual.value());
      marked_sweep_ = sweeps_;
    }
    return sweeps_ - marked_sweep_ < (dual.is_resolved() ? 300 : 10);
  }

  /// At sweeps 32, 64, 128 and so on.
  [[nodiscard]] bool is_slow() const { return sweeps_ >= 32 && (sweeps_ & (sweeps_ - 1)) == 0; }

  /// Leaves the dual evaluated at the best point.
  void restore(Dual& dual) const {
    if (at_best_) return;
    dual.g = best_;
    dual.evaluate();
  }

 private:
  Eigen::VectorXd best_;
  double least_error_ = infinity;
  double marked_error_ = infinity;
  double marked_value_ = -infinity;
  Index marked_sweep_ = 0;
  Index sweeps_ = 0;
  bool at_best_ = true;
};

template <Acceleration A>
class SinkhornLoop {
 public:
  /// `easy` is the ε at which a start from zero will do.
  SinkhornLoop(const A& acceleration, const MarginalPolicy& policy, double easy, Driver& driver)
      : acceleration_(acceleration),
        policy_(policy),
        easy_(easy),
        stage_tolerance_(std::max(1e-3, driver.tolerance())),
        driver_(&driver) {}

  /// A `start` that is empty is replaced by the loop's own, and so is one far from the solution unless `trusted`.
  Solution solve(Kernel& kernel, double epsilon, Eigen::VectorXd start, bool trusted) {
    const bool cold = start.size() == 0;
    Dual dual(kernel, policy_, epsilon, Precision::needed_for(driver_->tolerance()),
              cold ? approach(kernel, epsilon) : std::move(start));
    dual.evaluate();
    const bool may_restart = (cold || !trusted) && epsilon < easy_ / 4;
    if (may_restart && !cold && !(dual.error() < 0.5) && !driver_->interrupted()) restart(dual);
    if (!may_restart || !std::same_as<A, AutoAcceleration>) return finish(dual);
    const Outcome outcome = iterate(dual, true, 800);
    if (outcome != Outcome::slow) return verify(dual, outcome);
    // A little mass that the rough stages ignored has far to go, and at this ε it goes slowly.
    stage_tolerance_ = driver_->tolerance();
    restart(dual);
    return finish(dual);
  }

  /// Sweeps from an evaluated dual until its plan, measured anew, meets the tolerance.
  Solution finish(Dual& dual) { return verify(dual, iterate(dual, true)); }

 private:
  enum class Outcome : std::uint8_t { reached, ended, slow };

  void restart(Dual& dual) {
    dual.g = approach(dual.kernel(), dual.epsilon());
    dual.set_precision(dual.precision());
    dual.evaluate();
  }

  Solution verify(Dual& dual, Outcome outcome) {
    const double tolerance = driver_->tolerance();
    for (Index attempt = 0;; ++attempt) {
      const bool reached = outcome == Outcome::reached;
      Solution solution = measure_solution(dual, tolerance);
      if (solution.error <= tolerance || driver_->interrupted()) return solution;
      if (attempt == 5 || (!reached && attempt > 0)) return solution;
      // The scalings had drifted too far from the truncated kernel, or it was too rough for the tolerance.
      const bool rough = attempt > 0 || !reached;
      dual.set_precision({tolerance, dual.precision().dropped / (rough ? 30 : 1), dual.precision().single && !rough});
      dual.evaluate();
      outcome = iterate(dual, true);
    }
  }

  /// A start for this kernel and ε.
  Eigen::VectorXd approach(Kernel& kernel, double epsilon) {
    if (epsilon < 1e-13 * easy_) return approach(kernel, 1e-13 * easy_);  // Smaller stages would only be rounding.
    if (const auto coarse = kernel.coarsen(3 * epsilon)) return lift(*coarse, epsilon);
    if (epsilon >= easy_ || driver_->interrupted()) return kernel.neutral_potential();
    Eigen::VectorXd g = solve_roughly(kernel, 4 * epsilon, stage_tolerance_).best_response();
    // A constant picked up at a far larger ε would cost digits at this one.
    if (policy_.is_balanced()) g.array() -= g.dot(kernel.b()) / kernel.b().sum();
    return g;
  }

  /// A start from the solution of a coarser problem.
  Eigen::VectorXd lift(const Coarsening& coarse, double epsilon) {
    const double blurred = std::max(epsilon, coarse.blur);
    // Smooth errors survive the lift, and are far cheaper to remove before it.
    const Dual dual = solve_roughly(*coarse.kernel, blurred, std::clamp(driver_->tolerance() / 3, 1e-5, 3e-2));
    Eigen::VectorXd g = coarse.lift(dual.f(), blurred);
    map_packs(g, [&](simd::Doubles softmin) { return dual.policy().cols.potential(softmin, blurred); }, g);
    return g;
  }

  Dual solve_roughly(Kernel& kernel, double epsilon, double tolerance) {
    Dual dual(kernel, policy_, epsilon, Precision::needed_for(tolerance), approach(kernel, epsilon));
    dual.evaluate();
    iterate(dual, false);
    return dual;
  }

  /// Sweeps from an evaluated dual until its error meets its goal.
  Outcome iterate(Dual& dual, bool final, Index patience = Count::unlimited) {
    auto state = acceleration_.start();
    StageWatch watch;
    while (!driver_->interrupted()) {
      const bool moving = watch.note(dual);
      driver_->proceed(final ? record_of(dual) : Iteration{.epsilon = dual.epsilon()});
      if (dual.error() <= dual.precision().goal()) return Outcome::reached;
      if (dual.starved() || watch.is_slow() || !moving) check_feasible(dual, driver_->tolerance() / 4);
      if (!moving || driver_->interrupted()) break;
      if (--patience == 0) return Outcome::slow;
      state.advance(dual);
      dual.evaluate();
    }
    watch.restore(dual);
    return Outcome::ended;
  }

  A acceleration_;
  MarginalPolicy policy_;
  double easy_;
  double stage_tolerance_;
  Driver* driver_;
};

}  // namespace ot::detail
