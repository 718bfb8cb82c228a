// The kernel of LogInnerCost: Φ Ψᵀ itself at ε = 1, and the streamed kernel of its entries at any other ε.
#pragma once

#include <ot/cost/log_inner_cost.hpp>
#include <ot/kernel/factored/factored_kernel.hpp>
#include <ot/kernel/kernel_for.hpp>

namespace ot::detail {

class LogInnerKernel final : public FactoredKernel {
 public:
  using FactoredKernel::FactoredKernel;

  /// A pair is allowed if some feature is positive in both of its points.
  [[nodiscard]] std::optional<Eigen::VectorXd> best_allowed(const Eigen::VectorXd& scores) const override {
    Eigen::VectorXd by_feature = Eigen::VectorXd::Constant(matrix().right.rank(), -infinity);
    for_each_positive(matrix().right, [&](Index j, Index k) { by_feature[k] = std::max(by_feature[k], scores[j]); });
    Eigen::VectorXd best = Eigen::VectorXd::Constant(a().size(), -infinity);
    for_each_positive(matrix().left, [&](Index i, Index k) { best[i] = std::max(best[i], by_feature[k]); });
    return best;
  }

 private:
  template <std::invocable<Index, Index> Visit>
  static void for_each_positive(const Factor& factor, const Visit& visit) {
    for (Index first = 0; first < factor.rows(); first += 64) {
      const RowMatrix<double> rows = factor.gather(indices_of({first, std::min(factor.rows(), first + 64)}));
      for (Index r = 0; r < rows.rows(); ++r) {
        for (Index k = 0; k < rows.cols(); ++k) {
          if (rows(r, k) > 0) visit(first + r, k);
        }
      }
    }
  }
};

template <Real T>
struct KernelFor<LogInnerCost<T>> {
  static constexpr bool has_cost = false;

  template <DiscreteMeasure Mu, DiscreteMeasure Nu>
  static KernelSetup make(const LogInnerCost<T>& cost, const Mu& mu, const Nu& nu, const KernelRequest& request) {
    if (request.epsilon.is_set() && (request.epsilon.is_relative() || request.epsilon.resolve(1) != 1)) {
      return make_kernel(cost.bind(mu, nu), request);
    }
    cost.check(mu.size(), nu.size());
    const FactoredMatrix matrix{Factor(cost.left()), Factor(cost.right())};
    return {.kernel = std::make_unique<LogInnerKernel>(matrix, request.a, request.b), .epsilon = {.target = 1}};
  }
};

}  // namespace ot::detail
