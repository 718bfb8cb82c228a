#include <ot/cost/cosine.hpp>
#include <ot/solver/exact/network_simplex.hpp>

#include "support/entropic_checks.hpp"

namespace {

using ot::test::CloudPair;
using ot::test::mixtures;

template <class Cost, class Rule = ot::Balanced>
auto adapted(const CloudPair& clouds, Cost cost, double epsilon, Rule rule = {}) {
  const ot::Problem problem{ot::PointCloud{clouds.x, clouds.a}, ot::PointCloud{clouds.y, clouds.b}, cost, rule};
  return ot::solve(problem, ot::Sinkhorn{.epsilon = epsilon, .tolerance = 1e-8});
}

template <class Result>
double distance(const Result& result, const Eigen::MatrixXd& plan) {
  return (result.plan.dense() - plan).template lpNorm<1>() / plan.sum();
}

/// What `kernel_error` estimates, from all entries.
template <class Result>
double full_kernel_error(const Result& result, const CloudPair& clouds) {
  const Eigen::ArrayXXd exact = ot::test::gibbs_plan(ot::test::squared_distances(clouds.x, clouds.y), clouds.a,
                                                     clouds.b, result.f, result.g, result.epsilon);
  const Eigen::ArrayXXd found = result.plan.dense();
  return (found - exact).abs().sum() / found.abs().max(exact).sum();
}

constexpr ot::SqEuclidean squared;

}  // namespace

TEST_CASE("Each adaptor tends to the dense kernel and knows its error") {
  const CloudPair clouds = mixtures(310, 270, GENERATE(2, 6), 1);
  const double epsilon = 0.3;
  const auto exact = adapted(clouds, squared, epsilon);
  const auto check = [&](const auto& cost_at, std::array<int, 3> sizes, double last) {
    double before = 2;
    for (const int size : sizes) {
      const auto result = adapted(clouds, cost_at(size), epsilon);
      const double error = distance(result, exact.plan.dense());
      CAPTURE(size, error);
      CHECK(error < before);
      CHECK(ot::test::marginal_error(result.plan.dense(), clouds.a, clouds.b) < 2e-8);
      const double kernel_error = full_kernel_error(result, clouds);
      CHECK_THAT(result.report.kernel_error, WithinAbs(kernel_error, 0.5 * kernel_error + 1e-7));
      CHECK_THAT(result.objective, WithinAbs(exact.objective, 4 * epsilon * kernel_error + 1e-7));
      before = error;
    }
    CHECK(before < last);
  };
  check([](int rank) { return ot::Nystrom{squared, {.rank = rank}}; }, {20, 50, 580}, 1e-7);
  check([](int count) { return ot::Lcn{squared, {.rank = 20, .neighbours = count}}; }, {8, 128, 310}, 1e-7);
  check([](int count) { return ot::Lsh{squared, {.neighbours = count}}; }, {128, 256, 310}, 1e-7);
  check([](int rank) { return ot::PositiveFeatures{squared, {.rank = rank, .max_error = 1}}; }, {100, 1000, 10'000},
        0.1);
}

TEST_CASE("Adaptors take every marginal rule") {
  CloudPair clouds = mixtures(150, 130, 2, 2);
  clouds.b *= 1.4;
  clouds.a[3] = clouds.b[5] = 0;
  const auto check = [&](auto rule) {
    const Eigen::MatrixXd plan = adapted(clouds, squared, 0.2, rule).plan.dense();
    CHECK(distance(adapted(clouds, ot::Nystrom{squared}, 0.2, rule), plan) < 1e-6);
    CHECK(distance(adapted(clouds, ot::Lcn{squared}, 0.2, rule), plan) < 1e-3);
    CHECK(distance(adapted(clouds, ot::PositiveFeatures{squared, {.rank = 2000}}, 0.2, rule), plan) < 0.1);
    CHECK(distance(adapted(clouds, ot::Lsh{squared, {.neighbours = 150}}, 0.2, rule), plan) < 1e-6);
    CHECK(adapted(clouds, ot::Lsh{squared}, 0.01, rule).report.converged());
  };
  check(ot::KL{0.5});
  check(ot::KL{ot::infinity, 0.5});
  check(ot::TV{0.1});
  check(ot::Partial{0.5});
}

TEST_CASE("Nystrom follows a distant cloud, other costs and large sizes") {
  CloudPair clouds = mixtures(2300, 2200, 2, 3);
  const auto check = [&](auto cost, double epsilon, double margin) {
    const auto result = adapted(clouds, ot::Nystrom{cost, {.rank = 120}}, epsilon);
    const auto exact = adapted(clouds, cost, epsilon);
    CHECK(result.report.kernel_error < margin);
    CHECK_THAT(result.objective, WithinAbs(exact.objective, margin * epsilon));
    CHECK((result.plan.apply(clouds.y) - exact.plan.apply(clouds.y)).norm() <
          margin * exact.plan.apply(clouds.y).norm());
  };
  check(ot::Cosine{}, 0.2, 1e-6);
  check([](const auto& x, const auto& y) { return (x - y).norm(); }, 0.5, 0.02);
  clouds.y = (3 * clouds.y).array() + 100;
  check(squared, 0.6, 1e-5);
}

TEST_CASE("Lsh always keeps a coupling") {
  ot::test::Generator random(4);
  for (int trial = 0; trial < 40; ++trial) {
    const Eigen::Index n = random.integer(1, 200);
    const Eigen::Index m = random.integer(1, 200);
    Eigen::VectorXd a = random.weights(n).array().pow(trial % 3 * 6);
    if (n > 1) a[0] = 0;
    const ot::PointCloud mu = ot::PointCloud{random.lattice(n, 3, trial % 5), a}.normalized();
    const ot::PointCloud nu{(random.normal(m, 3).array() + 50).matrix()};
    const ot::Lsh cost{squared, {.neighbours = 2, .tables = 1 + trial % 2, .seed = trial}};
    const auto result = ot::solve(ot::Problem{mu, nu, cost}, ot::NetworkSimplex{});
    CHECK(ot::test::marginal_error(result.plan.dense(), mu.weights(), nu.weights()) < 1e-9);
    CHECK(cost.bind(mu, nu).pairs().size() <= 4 * (n + m));
  }
}

TEST_CASE("Lsh matches noisy copies in many dimensions") {
  ot::test::Generator random(5);
  CloudPair clouds = mixtures(1500, 1500, 32, 5);
  clouds.y = clouds.x + 0.01 * random.normal(1500, 32);
  clouds.b = clouds.a;
  const auto result = adapted(clouds, ot::Lsh{squared}, 0.02);
  CHECK(result.report.kernel_error < 0.05);
  CHECK(result.plan.dense().trace() > 0.98);
}

TEST_CASE("Adaptors refuse an unusable kernel and bad options") {
  const CloudPair clouds = mixtures(400, 400, 3, 6);
  CHECK_ERROR(ot::InvalidInput, "unusable", adapted(clouds, ot::Nystrom{squared, {.rank = 30}}, 0.005));
  CHECK_ERROR(ot::InvalidInput, "unusable", adapted(clouds, ot::Nystrom{squared}, 1e-6));
  CHECK_ERROR(ot::InvalidInput, "unusable", adapted(clouds, ot::Lcn{squared, {.rank = 9, .neighbours = 4}}, 0.005));
  CHECK_ERROR(ot::InvalidInput, "unusable", adapted(clouds, ot::PositiveFeatures{squared}, 0.005));
  CHECK_ERROR(ot::InvalidInput, "unusable", adapted(clouds, ot::Lsh{squared, {.neighbours = 8}}, 1));
  CHECK_ERROR(ot::InvalidInput, "rank", adapted(clouds, ot::Nystrom{squared, {.rank = 0}}, 1));
  CHECK_ERROR(ot::InvalidInput, "memory", adapted(clouds, ot::PositiveFeatures{squared, {.rank = 1e9}}, 1));
  CHECK_ERROR(ot::InvalidInput, "neighbours", adapted(clouds, ot::Lsh{squared, {.neighbours = -1}}, 1));
}
