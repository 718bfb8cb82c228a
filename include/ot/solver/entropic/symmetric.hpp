// The acceleration for a measure against itself, where f = g at the optimum. A sweep from g gives T g and T² g, and the
// Chebyshev combination (g + 8 T g + 8 T² g)/17 divides the error by 17 at any ε if the kernel is positive definite.
#pragma once

#include <ot/solver/entropic/auto_acceleration.hpp>

namespace ot::detail {

struct SymmetricAcceleration {
  class State {
   public:
    void advance(Dual& dual) {
      // Slow progress means that the cost or the rule is not symmetric after all.
      if (!(dual.error() < 0.5 * std::exchange(error_, dual.error()))) ++misses_;
      if (misses_ > 3) return general_.advance(dual);
      dual.g = dual.g / 17 + dual.f() * (8.0 / 17) + dual.best_response() * (8.0 / 17);
    }

   private:
    AutoAcceleration::State general_;
    double error_ = infinity;
    Index misses_ = 0;
  };

  [[nodiscard]] static State start() { return {}; }
};

}  // namespace ot::detail
