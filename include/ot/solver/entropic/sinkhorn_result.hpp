// Puts the solution on a kernel into the caller's terms.
#pragma once

#include <ot/core/driver.hpp>
#include <ot/kernel/kernel_for.hpp>
#include <ot/plan/scaled_plan.hpp>
#include <ot/problem/result.hpp>
#include <ot/solver/entropic/solution.hpp>

namespace ot {

/// The result on a factored kernel, where ⟨C, P⟩ would take longer than the solve: transport_cost computes it.
template <Plan P>
struct ResultWithoutCost {
  double objective = 0;
  P plan;
  Eigen::VectorXd f;
  Eigen::VectorXd g;
  double epsilon = 0;
  Report report;
};

namespace detail {

/// Tiles of Pᵀ from those of Cᵀ.
inline TileFunction plan_columns(TileFunction transposed_cost, const Eigen::VectorXd& f, const Eigen::VectorXd& g,
                                 const KernelRequest& request, double epsilon) {
  if (!transposed_cost) return {};
  return [cost = std::move(transposed_cost), row_shifts = Eigen::VectorXd(f + epsilon * log_of(request.a)),
          col_shifts = Eigen::VectorXd(g + epsilon * log_of(request.b)),
          epsilon](Range cols, Range rows, double* out, Index stride) {
    cost(cols, rows, out, stride);
    for (Index j = cols.begin; j < cols.end; ++j, out += stride) {
      for (Index r = 0; r < rows.size(); r += simd::lanes<double>) {
        const Index count = rows.size() - r;
        const simd::Doubles reduced = col_shifts[j] - simd::load_first(out + r, count, 0.0) +
                                      simd::load_first(&row_shifts[rows.begin + r], count, 0.0);
        simd::store_first(out + r, count, simd::exp(reduced * (1 / epsilon)));
      }
    }
  };
}

/// Throws NotConverged where the driver says so.
template <Real T, bool HasCost = true>
auto sinkhorn_result(Solution solution, const KernelSetup& setup, const KernelRequest& request, const Driver& driver) {
  Eigen::VectorXd f = to_caller_order(solution.f, setup.layout.rows);
  Eigen::VectorXd g = to_caller_order(solution.g, setup.layout.cols);
  if (setup.layout.transposed) f.swap(g);
  const double epsilon = setup.epsilon.target;
  ScaledPlan<T> plan(std::move(solution.coupling), setup.layout,
                     plan_columns(setup.transposed_cost, f, g, request, epsilon));
  // An unusable approximation explains a failure to converge, so it is reported first.
  const double kernel_error = setup.kernel->approximation_error(solution.f, solution.g, epsilon);
  Report report = driver.finish({.error = solution.error, .marginal_error = solution.error, .gap = solution.gap});
  report.kernel_error = kernel_error;
  if constexpr (HasCost) {
    return Result<ScaledPlan<T>>{
        solution.cost, solution.objective, std::move(plan), std::move(f), std::move(g), epsilon, report};
  } else {
    return ResultWithoutCost<ScaledPlan<T>>{solution.objective, std::move(plan), std::move(f),
                                            std::move(g),       epsilon,         report};
  }
}

}  // namespace detail
}  // namespace ot
