// The cost −log⟨φᵢ, ψⱼ⟩ of two non-negative factors. At ε = 1 its Gibbs kernel is Φ Ψᵀ, so a sweep takes O((n + m) r).
#pragma once

#include <ot/core/parallel.hpp>
#include <ot/core/simd_math.hpp>
#include <ot/cost/factored_cost.hpp>

namespace ot {
namespace detail {

struct NegativeLogLink {
  static constexpr bool forbids = true;

  static double of(double product) {
    return product < std::numeric_limits<double>::min() ? infinity : -std::log(product);
  }
  static simd::Doubles of(simd::Doubles product) { return -simd::log(product); }
};

/// Rejects entries that are negative, NaN, or so large that their products could overflow.
template <Real T>
void require_features(std::string_view name, const SharedMatrix<T>& factor) {
  constexpr double most = std::min<double>(1e140, std::numeric_limits<T>::max());
  const bool by_row = factor.col_step() == 1;
  const SharedMatrix<T> lines = by_row ? factor : factor.transposed();
  const Index grain = divide_up(1 << 16, lines.cols());
  parallel_ranges(lines.rows(), grain, 0.2 * static_cast<double>(lines.cols()), [&](Range range) {
    for (Index p = range.begin; p < range.end; ++p) {
      simd::Pack<T> lowest{};
      simd::Pack<T> total{};
      for (Index q = 0; lines.col_step() == 1 && q < lines.cols(); q += simd::lanes<T>) {
        const simd::Pack<T> values = simd::load_first(&lines(p, q), lines.cols() - q, T{0});
        lowest = simd::min(values, lowest);
        total += values;
      }
      if (lines.col_step() == 1 && simd::lowest(lowest) >= 0 && simd::sum(total) <= most) continue;
      for (Index q = 0; q < lines.cols(); ++q) {
        require(lines(p, q) >= 0 && lines(p, q) <= most, name, "(", by_row ? p : q, ", ", by_row ? q : p, ") is ",
                lines(p, q), ": entries must be finite (at most 1e140) and not negative");
      }
    }
  });
}

}  // namespace detail

/// A pair whose inner product is zero is forbidden.
template <Real T>
class LogInnerCost : public detail::Factors<T> {
 public:
  template <MatrixInput Left, MatrixInput Right>
  LogInnerCost(Left&& Phi, Right&& Psi)
      : detail::Factors<T>("LogInnerCost", SharedMatrix<T>(std::forward<Left>(Phi)),
                           SharedMatrix<T>(std::forward<Right>(Psi))) {}

  /// Throws InvalidInput unless the factors suit measures of these sizes.
  void check(Index mu_size, Index nu_size) const {
    detail::require_cost_shape("LogInnerCost", this->left().rows(), this->right().rows(), mu_size, nu_size);
    detail::require_features("LogInnerCost: Phi", this->left());
    detail::require_features("LogInnerCost: Psi", this->right());
  }

  template <DiscreteMeasure Mu, DiscreteMeasure Nu>
  [[nodiscard]] detail::FactoredCost<detail::NegativeLogLink> bind(const Mu& mu, const Nu& nu) const {
    check(mu.size(), nu.size());
    return this->template linked<detail::NegativeLogLink>();
  }
};

template <MatrixInput Left, MatrixInput Right>
LogInnerCost(Left&&, Right&&) -> LogInnerCost<std::common_type_t<RealOf<Left>, RealOf<Right>>>;

}  // namespace ot
