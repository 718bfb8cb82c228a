// How Sinkhorn chooses its next point. A policy holds settings; its start() makes the state of one stage, whose
// advance(dual) reads the evaluation of dual.g and replaces dual.g.
#pragma once

#include <ot/solver/entropic/dual.hpp>

namespace ot {

template <class A>
concept Acceleration = requires(const A& policy, detail::Dual& dual) { policy.start().advance(dual); };

/// The textbook iteration.
struct NoAcceleration {
  struct State {
    static void advance(detail::Dual& dual) { dual.plain_step(dual.g); }
  };

  [[nodiscard]] static State start() { return {}; }
};

/// Overshoots both half-steps by a factor ω, which takes about the square root of the plain number of sweeps.
struct OverRelaxation {
  /// From 1 up to but not including 2. Left unset, it follows the observed rate of convergence.
  Number omega{};

  class State {
   public:
    explicit State(double fixed) : fixed_(fixed), omega_(std::max(fixed, 1.0)) {}

    /// Relaxing f and g in turn is, to first order, a step on g alone with momentum (ω − 1)².
    void advance(detail::Dual& dual) {
      if (steps_ > 0 && !(dual.value() >= start_value_ - dual.noise())) return retreat(dual);
      if (steps_ == window()) adapt(dual.error());
      dual.plain_step(plain_);
      if (steps_++ == 0) {
        start_value_ = dual.value();
        start_error_ = dual.error();
        safe_ = plain_;
      }
      if (dual.starved() || previous_.size() == 0) {
        previous_ = dual.g = plain_;
        return;
      }
      previous_ = dual.g + omega_ * omega_ * (plain_ - dual.g) + (omega_ - 1) * (omega_ - 1) * (dual.g - previous_);
      dual.g.swap(previous_);
    }

   private:
    [[nodiscard]] Index window() const { return 4 + static_cast<Index>(2 / (2 - omega_)); }

    /// Young's formulas give the plain rate from the relaxed one, and the best ω from that.
    void adapt(double error) {
      const double rate = std::pow(error / start_error_, 1 / static_cast<double>(steps_));
      steps_ = 0;
      if (fixed_ > 0) omega_ = fixed_;
      if (fixed_ > 0 || !(rate > omega_ - 1 && rate < 1)) return;
      const double plain_rate = (rate + omega_ - 1) * (rate + omega_ - 1) / (rate * omega_ * omega_);
      omega_ = std::min(2 / (1 + std::sqrt(std::max(1 - plain_rate, 0.0))), 1.5 + omega_ / 4);
    }

    /// The dual has dropped: go back, and take plain steps for a while.
    void retreat(detail::Dual& dual) {
      dual.g = safe_;
      previous_.resize(0);
      omega_ = 1;
      steps_ = 0;
    }

    double fixed_;
    double omega_;
    Index steps_ = 0;
    double start_value_ = 0;
    double start_error_ = 0;
    Eigen::VectorXd plain_;
    Eigen::VectorXd previous_;
    Eigen::VectorXd safe_;
  };

  [[nodiscard]] State start() const {
    detail::require(!omega.is_set() || (omega >= 1 && omega < 2), "OverRelaxation: omega is ",
                    static_cast<double>(omega), ": it must be at least 1 and below 2");
    return State(omega);
  }
};

}  // namespace ot
