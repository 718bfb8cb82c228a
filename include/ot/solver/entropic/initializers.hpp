// Starts for Sinkhorn that solve a simpler problem first (Thornton and Cuturi).
#pragma once

#include <ot/measure/gaussian_samples.hpp>
#include <ot/solver/closed_form/gaussian_maps.hpp>
#include <ot/solver/closed_form/quantile.hpp>
#include <ot/solver/entropic/sinkhorn.hpp>

namespace ot {

/// The potential of the optimal map between Gaussians fitted to the two measures. For SqEuclidean.
struct GaussianStart {
  template <TransportProblem P>
    requires std::same_as<typename P::Cost, SqEuclidean>
  [[nodiscard]] static Eigen::VectorXd target_potential(const P& problem, double epsilon) {
    // Sinkhorn blurs both measures, and so must we: it also gives flat clouds a map.
    const auto blurred = [&](const auto& measure) {
      const auto fit = fit_gaussian(measure);
      Eigen::MatrixXd covariance = fit.covariance().template cast<double>();
      covariance.diagonal().array() += epsilon / 4 + 1e-6 * covariance.trace();
      return Gaussian<double>{fit.mean().template cast<double>(), covariance};
    };
    const AffineMap back = monge_map(blurred(problem.nu), blurred(problem.mu));
    const Eigen::MatrixXd y = problem.nu.points().template cast<double>();
    // ∇g = 2 (y − T y) is affine, so g is exact by the trapezoid rule from the mean.
    const Eigen::MatrixXd slopes = (y - back(y)).rowwise() + (back.source_mean - back.target_mean).transpose();
    return (y.rowwise() - back.source_mean.transpose()).cwiseProduct(slopes).rowwise().sum();
  }
};

/// The potential of exact transport between one-dimensional measures, found by sorting.
struct SortingStart {
  template <TransportProblem P>
    requires PointMeasure<typename P::Source> && PointMeasure<typename P::Target> &&
             detail::LineMetric<typename P::Cost>
  [[nodiscard]] static Eigen::VectorXd target_potential(const P& problem, double /*epsilon*/) {
    return Quantile{}.solve(Problem{problem.mu.normalized(), problem.nu.normalized(), problem.cost}).g;
  }
};

/// The potential of Sinkhorn between random subsamples, extended to all targets. For any cost that has entries.
struct SubsampleStart {
  /// Points per side; by default an eighth of them, and at least 100.
  Count size{};
  Seed seed{};

  template <DiscreteProblem P>
  [[nodiscard]] Eigen::VectorXd target_potential(const P& problem, double epsilon) const {
    using namespace detail;
    const auto cost = problem.bound_cost();
    Random random(seed.value);
    const auto [rows, a] = draw(problem.mu.masses(), random);
    const auto [cols, b] = draw(problem.nu.masses(), random);
    KernelSetup setup =
        make_kernel(cost.subset(rows, cols), {a, b, epsilon, default_kernel_memory(a.size(), b.size())});
    const MarginalPolicy policy = marginal_policy(problem.marginals, problem.mu, problem.nu);
    Driver driver{"SubsampleStart", Sinkhorn<>{.budget = {.iterations = 1000}}, 1e-3};
    SinkhornLoop loop(AutoAcceleration{}, setup.layout.transposed ? policy.transposed() : policy, setup.epsilon.easy,
                      driver);
    Eigen::VectorXd g;
    try {
      const Solution solution = loop.solve(*setup.kernel, epsilon, {}, true);
      const Eigen::VectorXd f = setup.layout.transposed ? to_caller_order(solution.g, setup.layout.cols)
                                                        : to_caller_order(solution.f, setup.layout.rows);
      g = row_softmin<float>(PanelCost(cost.subset(rows, all_indices(cost.cols())).transposed()), f, a, epsilon);
    } catch (const Infeasible&) {
      // Forbidden pairs can leave a subsample without a coupling although the whole has one.
      return Eigen::VectorXd::Zero(cost.cols());
    }
    const auto potential = [&](simd::Doubles softmin) {
      return simd::abs(softmin) < unreachable / 2 ? policy.cols.potential(softmin, epsilon) : simd::Doubles{};
    };
    map_packs(g, potential, g);
    return g;
  }

 private:
  /// Some of the points that have weight, with their weights scaled up to the whole mass.
  std::pair<detail::IndexList, Eigen::VectorXd> draw(const Eigen::VectorXd& masses, detail::Random& random) const {
    const detail::IndexList support = detail::support_of(masses);
    const Index count = size.at_least(1, "SubsampleStart: size", std::max<Index>(support.size() / 8, 100));
    detail::IndexList picked = detail::gather(support, random.sample(support.size(), std::min(count, support.size())));
    const Eigen::VectorXd weights = detail::gather(masses, picked);
    return {std::move(picked), weights * (masses.sum() / weights.sum())};
  }
};

}  // namespace ot
