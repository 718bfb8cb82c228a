// The c-transform: the largest potential on one side that is feasible with a given potential on the other.
#pragma once

#include <ot/cost/pricing/make_pricing.hpp>
#include <ot/problem/problem.hpp>

namespace ot {
namespace detail {

template <DenseExpression V>
Eigen::VectorXd checked_potential(std::string_view name, const V& potential, Index size) {
  require(potential.size() == size && std::min(potential.rows(), potential.cols()) == 1, name, " has shape ",
          potential.rows(), " x ", potential.cols(), " but it must be a vector of size ", size, ", like its measure");
  Eigen::VectorXd values = potential.derived().matrix().reshaped().template cast<double>();
  require_finite(name, values);
  return values;
}

}  // namespace detail

/// fᵢ = minⱼ Cᵢⱼ − gⱼ; +∞ for a source whose pairs are all forbidden.
template <DiscreteProblem P, DenseExpression V>
[[nodiscard]] Eigen::VectorXd c_transform(const P& problem, const V& g) {
  return detail::row_minima(problem.bound_cost(), detail::checked_potential("g", g, problem.nu.size()));
}

/// gⱼ = minᵢ Cᵢⱼ − fᵢ.
template <DiscreteProblem P, DenseExpression V>
[[nodiscard]] Eigen::VectorXd c_transform_transpose(const P& problem, const V& f) {
  return detail::row_minima(problem.bound_cost().transposed(), detail::checked_potential("f", f, problem.mu.size()));
}

}  // namespace ot
