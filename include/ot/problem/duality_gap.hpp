// The relative gap between a primal and a dual objective, as reports and certificates state it.
#pragma once

#include <ot/core/scalar.hpp>

namespace ot::detail {

/// A dual objective, Σ weight × potential, with the size of its terms.
class DualSum {
 public:
  void add(double weight, double potential) {
    if (weight == 0) return;
    sum_ += weight * potential;
    size_ += std::abs(weight * potential);
  }

  /// Counts a further quantity whose rounding enters the gap.
  void allow(double size) { size_ += size; }

  [[nodiscard]] double value() const { return sum_.value(); }

  /// How far `primal` lies above the sum, beyond what the potentials' last digits can express, over the larger of them.
  [[nodiscard]] double gap_to(double primal) const {
    const double excess = primal - value() - 64 * machine_epsilon * size_;
    if (!(excess < infinity)) return infinity;
    return excess > 0 ? excess / std::max(std::abs(primal), std::abs(value())) : 0;
  }

 private:
  AccurateSum sum_;
  double size_ = 0;
};

}  // namespace ot::detail
