#include <ot/kernel/fixed_kernel.hpp>

#include "support/entropic_checks.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace ot::test {
namespace {

/// A user's cost that is known only through its Gibbs matrix at ε = 1.
struct GivenGibbs {
  Eigen::MatrixXd matrix;
};

}  // namespace
}  // namespace ot::test

template <>
struct ot::detail::KernelFor<ot::test::GivenGibbs> {
  static constexpr bool has_cost = false;

  static KernelSetup make(const test::GivenGibbs& cost, const auto& /*mu*/, const auto& /*nu*/,
                          const KernelRequest& request) {
    const auto product = [cost](const Eigen::MatrixXd& values, Orientation orientation) -> Eigen::MatrixXd {
      if (orientation == Orientation::plain) return cost.matrix.lazyProduct(values);
      return cost.matrix.transpose().lazyProduct(values);
    };
    return {.kernel = std::make_unique<FixedKernel>(product, request.a, request.b), .epsilon = {.target = 1}};
  }
};

namespace ot::test {
namespace {

TEST_CASE("A cost can bring its own kernel") {
  const CloudPair clouds = mixtures(45, 40, 2, 1);
  const Eigen::MatrixXd cost = 30 * squared_distances(clouds.x, clouds.y);
  const Problem problem{Histogram{clouds.a}, Histogram{clouds.b}, GivenGibbs{(-cost).array().exp()}};
  const auto result = solve(problem, Sinkhorn{.tolerance = 1e-10});
  const EntropicAnswer answer = long_double_sinkhorn(cost, clouds.a, clouds.b, 1);
  CHECK((result.plan.dense() - answer.plan).lpNorm<1>() < 1e-8);
  CHECK_THAT(result.objective, WithinRel(answer.objective, 1e-10));
}

TEST_CASE("Truncated multiscale kernels keep the tolerance, however much is stored") {
  for (const Index dimension : {2, 3}) {
    CloudPair clouds = mixtures(300, 2100, dimension, 2);
    clouds.b.head(50).setZero();
    clouds.b /= clouds.b.sum();
    for (const double memory : {0.0, 3e5, 1e9}) {
      INFO("dimension " << dimension << ", memory " << memory);
      check_balanced(solve(cloud_problem(clouds), Sinkhorn{.epsilon = 2e-3, .memory = memory}), clouds);
    }
  }
}

TEST_CASE("A scaled plan is an operator") {
  const CloudPair clouds = mixtures(450, 410, 3, 3);
  const Eigen::MatrixXd cost = squared_distances(clouds.x, clouds.y);
  for (const EntropicResult& result :
       {solve(cloud_problem(clouds), Sinkhorn{}), solve(matrix_problem(cost, clouds.a, clouds.b), Sinkhorn{})}) {
    const Eigen::MatrixXd plan = checked_plan(result, cost, clouds.a, clouds.b);
    CHECK(result.plan.apply(clouds.y).isApprox(plan.lazyProduct(clouds.y), 1e-12));
    CHECK(result.plan.apply_transpose(clouds.x).isApprox(plan.transpose().lazyProduct(clouds.x), 1e-12));
    Eigen::MatrixXd visited = Eigen::MatrixXd::Zero(450, 410);
    result.plan.for_each([&](Index i, Index j, double mass) { visited(i, j) += mass; });
    CHECK(visited.isApprox(plan, 1e-12));
  }
}

#ifdef _OPENMP
TEST_CASE("Sinkhorn gives the same bits on any number of threads") {
  const auto problem = cloud_problem(mixtures(600, 2100, 2, 4));
  const int threads = omp_get_max_threads();
  const auto solve_on = [&](int count) {
    omp_set_num_threads(count);
    return solve(problem, Sinkhorn{.epsilon = 3e-4, .memory = 4e5});
  };
  const EntropicResult one = solve_on(1);
  const EntropicResult three = solve_on(3);
  omp_set_num_threads(threads);
  CHECK(one.f == three.f);
  CHECK(one.g == three.g);
  CHECK(one.cost == three.cost);
}
#endif

}  // namespace
}  // namespace ot::test
