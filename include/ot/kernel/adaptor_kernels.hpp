// The kernels of the cost adaptors. A Relative ε refers to the exact cost.
#pragma once

#include <ot/cost/adaptors/low_rank_kernels.hpp>
#include <ot/kernel/factored/approximate_kernel.hpp>
#include <ot/kernel/kernel_for.hpp>

namespace ot::detail {

/// The sparse kernel of the hashed pairs, which can tell what the others would have added.
class HashedKernel final : public SparseKernel {
 public:
  HashedKernel(const ListedCost& kept, CloudCost cost, double spread, Eigen::VectorXd a, Eigen::VectorXd b)
      : SparseKernel(kept, std::move(a), std::move(b)), kept_(kept), cost_(std::move(cost)), spread_(spread) {}

  /// The mean share of a row of the exact kernel, under these scalings, that lies outside the kept pairs.
  [[nodiscard]] double approximation_error(const Eigen::VectorXd& f, const Eigen::VectorXd& g,
                                           double epsilon) const override {
    const IndexList rows = probed_rows(a());
    const Eigen::VectorXd offers = (g.array() < unreachable / 2).select(g / epsilon + log_of(b()), -infinity);
    const CostBlock block = cost_.between(cost_.sources, cost_.targets);
    Eigen::VectorXd log_shares(rows.size());
    Eigen::VectorXd log_masses(rows.size());
    parallel_for(rows.size(), 100 * static_cast<double>(g.size()), [&](Index r) {
      Eigen::VectorXd exponents(g.size());
      block.tile({rows[r], rows[r] + 1}, {0, g.size()}, exponents.data(), g.size());
      exponents = offers - exponents / epsilon;
      const Range row = kept_.row(rows[r]);
      Eigen::VectorXd kept = Eigen::VectorXd::Constant(row.size() + 1, -infinity);
      for (Index k = 0; k < row.size(); ++k) kept[k] = exponents[kept_.pairs()[row.begin + k].col];
      const double log_kept = log_sum_exp(kept);
      log_masses[r] = std::max(f[rows[r]] / epsilon + log_kept, -unreachable);
      log_shares[r] = log_kept > -infinity ? std::min(log_kept - log_sum_exp(exponents), 0.0) : 0;
    });
    const Eigen::VectorXd masses = exp_of(log_masses.array() - log_masses.maxCoeff());
    // By weak duality this bounds what the missing pairs could gain per unit of mass.
    const double loss = -epsilon * masses.dot(log_shares) / masses.sum();
    require(loss <= spread_ + 2 * epsilon,
            "Lsh: the sparse kernel is unusable: the pairs left out may lower the objective by ", loss,
            " per unit of mass, and the spread of the costs is ", spread_,
            "; lower epsilon, raise .neighbours, or use Nystrom or the cost without an adaptor");
    return std::max(1 - masses.dot(exp_of(log_shares)) / masses.sum(), 0.0);
  }

 private:
  ListedCost kept_;
  CloudCost cost_;
  double spread_;
};

inline double matched_share(const KernelRequest& request) { return request.balanced ? 1 : 0.25; }

template <class C>
struct KernelFor<Lsh<C>> {
  static constexpr bool has_cost = true;

  template <PointMeasure Mu, PointMeasure Nu>
  static KernelSetup make(const Lsh<C>& adaptor, const Mu& mu, const Nu& nu, const KernelRequest& request) {
    const auto bound = bind_cost(adaptor.cost(), mu, nu);
    const EpsilonRange epsilon = resolve_epsilon(request.epsilon, bound, request.a, request.b);
    const double spread = resolve_epsilon(Relative{1}, bound, request.a, request.b).target;
    const CloudCost cost = cloud_cost(adaptor.cost(), bound, mu, nu);
    const ListedCost kept(mu.size(), nu.size(),
                          hashed_pairs(cost, request.a, request.b, adaptor.options(), matched_share(request)));
    return {.kernel = std::make_unique<HashedKernel>(kept, cost, spread, request.a, request.b), .epsilon = epsilon};
  }
};

template <class C>
  requires ApproximatesKernel<C>
struct KernelFor<C> {
  static constexpr bool has_cost = false;

  template <PointMeasure Mu, PointMeasure Nu>
  static KernelSetup make(const C& adaptor, const Mu& mu, const Nu& nu, const KernelRequest& request) {
    const Eigen::VectorXd& a = request.a;
    const Eigen::VectorXd& b = request.b;
    const auto& options = adaptor.options();
    const auto bound = adaptor.bind(mu, nu);
    const double epsilon = resolve_epsilon(request.epsilon, bound, a, b).target;
    const double max_error = options.max_error.non_negative("max_error", 0.25);
    const ShiftedCost shifted = aligned_cost(cloud_cost(adaptor.cost(), bound, mu, nu), a, b, request.balanced);
    const auto setup = [&](const char* name, const FactoredMatrix& matrix) -> KernelSetup {
      return {.kernel = std::make_unique<ApproximateKernel>(name, max_error, matrix, shifted, request.a, request.b),
              .epsilon = {.target = epsilon}};
    };
    using Inner = std::remove_cvref_t<decltype(adaptor.cost())>;
    const Index rank = options.rank.at_least(1, "rank", std::same_as<C, Lcn<Inner>> ? 64 : 256);
    if constexpr (std::same_as<C, PositiveFeatures<Inner>>) {
      static_assert(std::same_as<decltype(bound), const PointCost<SqEuclidean>>,
                    "ot::Sinkhorn has PositiveFeatures only for SqEuclidean and Cosine: use Nystrom for other costs");
      return setup("PositiveFeatures", feature_matrix(shifted.cost, a, b, epsilon, rank, options.seed));
    } else if constexpr (std::same_as<C, Lcn<Inner>>) {
      const LshOptions hashing{options.neighbours, options.tables, options.seed};
      Pairs near = hashed_pairs(shifted.cost, a, b, hashing, matched_share(request) / 2);
      FactoredMatrix matrix = nystrom_matrix(shifted.cost, a, b, epsilon, rank, options.seed);
      correct_pairs(matrix, std::move(near), epsilon);
      return setup("Lcn", matrix);
    } else {
      return setup("Nystrom", nystrom_matrix(shifted.cost, a, b, epsilon, rank, options.seed));
    }
  }
};

}  // namespace ot::detail
