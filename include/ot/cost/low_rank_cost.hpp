// A cost given as two thin factors, C = A Bᵀ, with one row of A per source and one row of B per target.
#pragma once

#include <ot/cost/factored_cost.hpp>

namespace ot {
namespace detail {

struct IdentityLink {
  static constexpr bool forbids = false;

  template <simd::Value V>
  static V of(V product) {
    return product;
  }
};

using BilinearCost = FactoredCost<IdentityLink>;

}  // namespace detail

template <Real T>
class LowRankCost : public detail::Factors<T> {
 public:
  template <MatrixInput Left, MatrixInput Right>
  LowRankCost(Left&& A, Right&& B)
      : detail::Factors<T>("LowRankCost", SharedMatrix<T>(std::forward<Left>(A)),
                           SharedMatrix<T>(std::forward<Right>(B))) {}

  template <DiscreteMeasure Mu, DiscreteMeasure Nu>
  [[nodiscard]] detail::BilinearCost bind(const Mu& mu, const Nu& nu) const {
    detail::require_cost_shape("LowRankCost", this->left().rows(), this->right().rows(), mu.size(), nu.size());
    detail::require_finite("LowRankCost: A", this->left().map());
    detail::require_finite("LowRankCost: B", this->right().map());
    detail::BilinearCost cost = this->template linked<detail::IdentityLink>();
    const auto largest = [](const detail::Points& factor) { return factor.matrix().cwiseAbs().colwise().maxCoeff(); };
    const double bound = largest(cost.left()).dot(largest(cost.right()));
    detail::require(bound < 1e280, "LowRankCost: the entries of A B^T may reach ", bound,
                    ", near the end of the range of a double: rescale the factors");
    return cost;
  }
};

template <MatrixInput Left, MatrixInput Right>
LowRankCost(Left&&, Right&&) -> LowRankCost<std::common_type_t<RealOf<Left>, RealOf<Right>>>;

}  // namespace ot
