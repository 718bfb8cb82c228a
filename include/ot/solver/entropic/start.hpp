// Where Sinkhorn starts.
#pragma once

#include <ot/core/scalar.hpp>

namespace ot {

/// The default: solves coarser problems and larger ε first, where that pays.
struct AutoStart {};

/// Starts from zero at the requested ε, like the textbook method.
struct ZeroStart {
  template <class P>
  [[nodiscard]] static Eigen::VectorXd target_potential(const P& problem, double /*epsilon*/) {
    return Eigen::VectorXd::Zero(problem.nu.size());
  }
};

/// A start gives the potential g of a problem's targets.
template <class S, class P>
concept StartFor = std::same_as<S, AutoStart> || requires(const S& start, const P& problem) {
  { start.target_potential(problem, 1.0) } -> std::same_as<Eigen::VectorXd>;
};

}  // namespace ot
