// For solvers that work through others: a problem on a cost that is bound already, with any weights.
#pragma once

#include <ot/measure/histogram.hpp>
#include <ot/problem/problem.hpp>

namespace ot::detail {

template <BoundCost C>
struct AlreadyBound {
  C cost;

  template <DiscreteMeasure Mu, DiscreteMeasure Nu>
  [[nodiscard]] C bind(const Mu& /*mu*/, const Nu& /*nu*/) const {
    return cost;
  }
};

template <BoundCost C, MarginalRule R = Balanced>
auto rebound_problem(const C& cost, const Eigen::VectorXd& a, const Eigen::VectorXd& b, R rule = {}) {
  return Problem{Histogram{a}, Histogram{b}, AlreadyBound<C>{cost}, rule};
}

/// A Problem with exact marginals whose cost is read entry by entry.
template <class P>
concept BalancedOnEntries =
    DiscreteProblem<P> && std::same_as<typename P::Marginals, Balanced> && !ApproximatesKernel<typename P::Cost>;

}  // namespace ot::detail
