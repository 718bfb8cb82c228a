// The default acceleration: Anderson while that converges quickly, then damped Newton steps, whose number hardly
// depends on ε.
#pragma once

#include <ot/solver/entropic/anderson.hpp>
#include <ot/solver/entropic/newton_system.hpp>

namespace ot {
namespace detail {

/// Levenberg-Marquardt steps with backtracking. A plain step after each mends the columns that it overshot.
class NewtonSteps {
 public:
  void advance(Dual& dual) {
    if (phase_ == Phase::trial) return judge(dual);
    if (dual.starved() || !(dual.error() < infinity)) return dual.plain_step(dual.g);
    if (dual.precision().single && dual.precision().tolerance < 1e-4) {
      // Rounding in float would hide the weak links that make the problem slow.
      dual.set_precision({dual.precision().tolerance, dual.precision().dropped, false});
      return dual.plain_step(dual.g);
    }
    const NewtonSystem system(dual, std::max(caution_ * dual.error(), dual.precision().single ? 1e-6 : 1e-13));
    // A long step must be accurate, or its error alone moves neighbouring columns many ε apart.
    const double stride = step_.size() == 0 ? 0 : step_.cwiseAbs().maxCoeff() / dual.epsilon();
    step_ = system.step(std::max(1 / (10 + stride * stride), 1e-6));
    origin_ = dual.g;
    dual.plain_step(plain_);
    value_ = dual.value();
    slope_ = slope(dual);
    cuts_ = 0;
    dual.g += step_;
    phase_ = Phase::trial;
  }

 private:
  enum class Phase : std::uint8_t { settled, trial };

  [[nodiscard]] double slope(const Dual& dual) const { return (dual.col_target() - dual.col_mass()).dot(step_); }

  /// Near the solution the gain drowns in rounding, but the slopes at both ends still tell its sign.
  void judge(Dual& dual) {
    const double gain = dual.value() - value_;
    if (gain > dual.noise() || (gain >= -dual.noise() && slope(dual) > -slope_)) {
      if (cuts_ == 0) caution_ = std::max(caution_ / 3, 1e-5);
      dual.plain_step(dual.g);
      phase_ = Phase::settled;
      return;
    }
    caution_ = std::min(caution_ * 2, 1e3);
    step_ /= 2;
    slope_ /= 2;
    if (++cuts_ < 8) {
      dual.g = origin_ + step_;
    } else {
      dual.g = plain_;
      phase_ = Phase::settled;
    }
  }

  Phase phase_ = Phase::settled;
  double caution_ = 0.1;  // The damping, over the marginal error.
  Index cuts_ = 0;
  double value_ = 0;
  double slope_ = 0;
  Eigen::VectorXd origin_;
  Eigen::VectorXd step_;
  Eigen::VectorXd plain_;
};

}  // namespace detail

struct AutoAcceleration {
  class State {
   public:
    void advance(detail::Dual& dual) {
      if (!slow_) watch(dual);
      slow_ ? newton_.advance(dual) : anderson_.advance(dual);
    }

   private:
    static constexpr Index window = 20;
    /// About what a few Newton steps cost, in sweeps.
    static constexpr double patience = 300;

    void watch(const detail::Dual& dual) {
      least_error_ = std::min(least_error_, dual.error());
      if (++sweeps_ % window != 0) return;
      const double gain_per_sweep = std::log(std::exchange(error_before_, least_error_) / least_error_) / window;
      slow_ = gain_per_sweep * patience < std::max(std::log(least_error_ / dual.precision().tolerance), 1.0);
    }

    Anderson::State anderson_{12};
    detail::NewtonSteps newton_;
    Index sweeps_ = 0;
    double least_error_ = infinity;
    double error_before_ = infinity;
    bool slow_ = false;
  };

  [[nodiscard]] static State start() { return {}; }
};

}  // namespace ot
