// Entropic transport: minimises ⟨C, P⟩ + ε KL(P | a⊗b) under any marginal rule, stably at any ε.
//
//   auto result = ot::solve(problem, ot::Sinkhorn{.epsilon = 0.01});
//   Eigen::MatrixXd moved = result.plan.apply(Y);
#pragma once

#include <ot/kernel/adaptor_kernels.hpp>
#include <ot/kernel/factored/log_inner_kernel.hpp>
#include <ot/problem/problem.hpp>
#include <ot/problem/solver.hpp>
#include <ot/solver/entropic/auto_acceleration.hpp>
#include <ot/solver/entropic/sinkhorn_loop.hpp>
#include <ot/solver/entropic/sinkhorn_result.hpp>
#include <ot/solver/entropic/start.hpp>

namespace ot {
namespace detail {

inline constexpr Index default_sweep_limit = 100'000;

/// Anything with dual potentials, such as an earlier result.
template <class R>
concept HasPotentials = requires(const R& previous) {
  { previous.f } -> std::convertible_to<Eigen::VectorXd>;
  { previous.g } -> std::convertible_to<Eigen::VectorXd>;
};

template <class P>
concept ProblemOnAtoms =
    TransportProblem<P> && DiscreteMeasure<typename P::Source> && DiscreteMeasure<typename P::Target>;

/// Under exact marginals, totals that differ by rounding are reconciled.
template <class P>
KernelRequest kernel_request(const P& problem, const MarginalPolicy& policy, Epsilon epsilon, Number memory) {
  const double factor = policy.is_balanced() ? balancing_factor(problem.mu, problem.nu) : 1;
  return {problem.mu.masses(), factor * problem.nu.masses(), epsilon,
          memory.non_negative("memory", default_kernel_memory(problem.mu.size(), problem.nu.size())),
          policy.is_balanced()};
}

/// The start of the kernel's columns, from potentials in the caller's order. An empty f is derived from g.
inline Eigen::VectorXd column_start(const Eigen::VectorXd& f, const Eigen::VectorXd& g, const KernelSetup& setup,
                                    const MarginalPolicy& policy) {
  const Layout& layout = setup.layout;
  if (!layout.transposed || f.size() > 0) return to_kernel_order(layout.transposed ? f : g, layout.cols);
  const double epsilon = setup.epsilon.target;
  Eigen::VectorXd start = setup.kernel->column_softmin(to_kernel_order(g, layout.rows), epsilon);
  map_packs(start, [&](simd::Doubles softmin) { return policy.cols.potential(softmin, epsilon); }, start);
  return start;
}

}  // namespace detail

template <Acceleration A = AutoAcceleration, class Start = AutoStart>
struct Sinkhorn {
  /// The weight of the entropy, in cost units or Relative. Smaller is closer to exact transport, and slower.
  Epsilon epsilon{};
  A acceleration{};
  Start start{};
  /// The most bytes that the stored kernel may take; the rest is recomputed in every sweep. By default 512 MiB, or
  /// 1 KiB per point up to 2 GiB.
  Number memory{};
  /// Bounds the marginal error: by default 1e-6, or 1e-4 for float input.
  Number tolerance{};
  /// By default 100,000 sweeps, counted over all stages.
  Count max_iterations{};
  Budget budget{};
  Progress progress{};

  template <class P>
  [[nodiscard]] auto solve(const P& problem) const {
    return solve_as<typename P::Scalar>(problem);
  }

  /// The same, with the scalar of the plan named.
  template <Real T, class P>
  [[nodiscard]] auto solve_as(const P& problem) const {
    return run<T>(problem, nullptr, nullptr);
  }

  template <class P, detail::HasPotentials Previous>
  [[nodiscard]] auto solve(const P& problem, const Previous& previous) const {
    const Eigen::VectorXd& f = previous.f;
    const Eigen::VectorXd& g = previous.g;
    detail::require(f.size() == problem.mu.size() && g.size() == problem.nu.size(),
                    "Sinkhorn: the previous result has size ", f.size(), " x ", g.size(), " but the problem has size ",
                    problem.mu.size(), " x ", problem.nu.size(), ": a warm start needs the same sizes");
    detail::require(!f.hasNaN() && !g.hasNaN(), "Sinkhorn: the potentials of the previous result hold a NaN");
    // Points that had no allowed pair, or none at all, say nothing about the new problem.
    const auto usable = [](const Eigen::VectorXd& p) -> Eigen::VectorXd {
      return (p.array().abs() < 1e280).select(p, 0);
    };
    const Eigen::VectorXd usable_f = usable(f);
    const Eigen::VectorXd usable_g = usable(g);
    return run<typename P::Scalar>(problem, &usable_f, &usable_g);
  }

 private:
  template <Real T, class P>
  auto run(const P& problem, const Eigen::VectorXd* f, const Eigen::VectorXd* g) const {
    using namespace detail;
    static_assert(ProblemOnAtoms<P>,
                  "Sinkhorn needs a Problem between discrete measures; between Gaussians use ClosedForm, and for a "
                  "GromovProblem use EntropicGromov");
    static_assert(StartFor<Start, P>, "Sinkhorn: this start does not suit the problem's cost; use AutoStart");
    using Kernels = KernelFor<typename P::Cost>;
    Driver driver{"Sinkhorn", *this, default_tolerance<T>, default_sweep_limit};
    MarginalPolicy policy = marginal_policy(problem.marginals, problem.mu, problem.nu);
    const KernelRequest request = kernel_request(problem, policy, epsilon, memory);
    const KernelSetup setup = Kernels::make(problem.cost, problem.mu, problem.nu, request);
    if (setup.layout.transposed) policy = policy.transposed();
    Eigen::VectorXd first;
    if (g != nullptr) {
      first = column_start(*f, *g, setup, policy);
    } else if constexpr (!std::same_as<Start, AutoStart>) {
      first = column_start({}, start.target_potential(problem, setup.epsilon.target), setup, policy);
    }
    SinkhornLoop loop(acceleration, policy, setup.epsilon.easy, driver);
    Solution solution = loop.solve(*setup.kernel, setup.epsilon.target, std::move(first), g == nullptr);
    return sinkhorn_result<T, Kernels::has_cost>(std::move(solution), setup, request, driver);
  }
};

}  // namespace ot
