#include <ot/solve.hpp>
#include <ot/solver/regularised/squared_l2.hpp>
#include <ot/tools/plan_vjp.hpp>
#include <ot/tools/sinkhorn_divergence.hpp>

#include "support/entropic_checks.hpp"

namespace {

using ot::test::CloudPair;

const ot::Sinkhorn precise{.epsilon = 0.05, .tolerance = 1e-12};

template <class Cost, class Rule>
auto between(const CloudPair& clouds, const Cost& cost, const Rule& rule) {
  return ot::Problem{ot::PointCloud{clouds.x, clouds.a}, ot::PointCloud{clouds.y, clouds.b}, cost, rule};
}

/// One source has no weight, and the totals differ unless they must not.
CloudPair sample_clouds(bool balanced) {
  CloudPair clouds = ot::test::mixtures(13, 11, 3, 4);
  clouds.a[1] += std::exchange(clouds.a[0], 0);
  if (!balanced) clouds.b *= 1.3;
  return clouds;
}

/// Compares with a one-sided difference of second order along a random direction in each of x, y and the weights.
template <class Gradient>
void check_slopes(const CloudPair& clouds, const Gradient& gradient,
                  const std::function<double(const CloudPair&)>& value) {
  ot::test::Generator random(9);
  for (int part = 0; part < 3; ++part) {
    const CloudPair step{.x = (part == 0 ? 1 : 0) * random.normal(13, 3),
                         .y = (part == 1 ? 1 : 0) * random.normal(11, 3),
                         .a = (part == 2 ? 1 : 0) * random.weights(13),
                         .b = (part == 2 ? 1 : 0) * random.weights(11)};
    const auto at = [&](double t) {
      return value({clouds.x + t * step.x, clouds.y + t * step.y, clouds.a + t * step.a, clouds.b + t * step.b});
    };
    const double slope = gradient.x.cwiseProduct(step.x).sum() + gradient.y.cwiseProduct(step.y).sum() +
                         gradient.a.dot(step.a) + gradient.b.dot(step.b);
    CAPTURE(part);
    CHECK_THAT((4 * at(1e-5) - 3 * at(0) - at(2e-5)) / 2e-5, WithinAbs(slope, 3e-6));
  }
}

template <class Cost, class Rule, class Solver>
void check_objective(const Cost& cost, const Rule& rule, const Solver& solver) {
  const CloudPair clouds = sample_clouds(std::same_as<Rule, ot::Balanced>);
  const auto problem = between(clouds, cost, rule);
  check_slopes(clouds, ot::gradient(problem, ot::solve(problem, solver)),
               [&](const CloudPair& moved) { return ot::solve(between(moved, cost, rule), solver).objective; });
}

template <class Check>
void for_each_rule(const Check& check) {
  SECTION("Balanced") { check(ot::Balanced{}); }
  SECTION("KL") { check(ot::KL{0.3, 2}); }
  SECTION("semi-relaxed") { check(ot::KL{ot::infinity, 0.5}); }
  SECTION("TV") { check(ot::TV{0.15}); }
  SECTION("Partial") { check(ot::Partial{0.7}); }
}

struct Quartic {
  double operator()(const ot::PointView<double>& x, const ot::PointView<double>& y) const {
    return (x - 2 * y).array().pow(4).sum() / 8;
  }
  [[nodiscard]] static std::pair<Eigen::VectorXd, Eigen::VectorXd> gradient(const ot::PointView<double>& x,
                                                                            const ot::PointView<double>& y) {
    const Eigen::VectorXd slope = (x - 2 * y).array().cube() / 2;
    return {slope, -2 * slope};
  }
};

}  // namespace

TEST_CASE("The gradient of the entropic and the exact objective, under every rule") {
  for_each_rule([](auto rule) {
    check_objective(ot::SqEuclidean{}, rule, precise);
    using Exact = std::conditional_t<std::same_as<decltype(rule), ot::KL>, ot::UnbalancedSimplex, ot::NetworkSimplex>;
    check_objective(ot::SqEuclidean{}, rule, Exact{});
  });
}

TEST_CASE("The gradient in the points, for every cost") {
  check_objective(ot::EuclideanPower{1.5}, ot::Balanced{}, precise);
  check_objective(ot::Manhattan{}, ot::Balanced{}, precise);
  check_objective(ot::Cosine{}, ot::Balanced{}, precise);
  check_objective(ot::Saturated{ot::SqEuclidean{}, 0.3}, ot::Balanced{}, precise);
  check_objective(Quartic{}, ot::Balanced{}, precise);
  check_objective(ot::SqEuclidean{}, ot::Balanced{}, ot::SquaredL2{.weight = 5, .tolerance = 1e-12});
}

TEST_CASE("The gradient of the divergence") {
  const auto check = [](auto rule) {
    const CloudPair clouds = sample_clouds(std::same_as<decltype(rule), ot::Balanced>);
    const auto divergence = [&](const CloudPair& at) {
      return ot::sinkhorn_divergence(between(at, ot::SqEuclidean{}, rule), precise);
    };
    check_slopes(clouds, ot::gradient(between(clouds, ot::SqEuclidean{}, rule), divergence(clouds)),
                 [&](const CloudPair& moved) { return divergence(moved).objective; });
  };
  check(ot::Balanced{});
  check(ot::KL{0.4});
}

TEST_CASE("The plan's vector-Jacobian product, under every rule") {
  const Eigen::MatrixXd cotangent = ot::test::Generator(2).normal(13, 11);
  for_each_rule([&](auto rule) {
    const CloudPair clouds = sample_clouds(std::same_as<decltype(rule), ot::Balanced>);
    const auto problem = between(clouds, ot::SqEuclidean{}, rule);
    check_slopes(clouds, ot::plan_vjp(problem, ot::solve(problem, precise), cotangent), [&](const CloudPair& moved) {
      return ot::solve(between(moved, ot::SqEuclidean{}, rule), precise).plan.dense().cwiseProduct(cotangent).sum();
    });
  });
}

TEST_CASE("Derivatives with respect to a cost matrix") {
  ot::test::Generator random(3);
  const Eigen::MatrixXd C = random.uniform(9, 9);
  const Eigen::MatrixXd step = random.normal(9, 9);
  const Eigen::MatrixXd cotangent = random.normal(9, 9);
  const Eigen::VectorXd a = random.weights(9);
  const Eigen::VectorXd b = random.weights(9);
  const auto at = [&](double t) { return ot::test::matrix_problem(C + t * step, a, b); };
  const auto check = [&](const Eigen::MatrixXd& slopes, const auto& value) {
    CHECK_THAT((value(at(1e-5)) - value(at(-1e-5))) / 2e-5, WithinAbs(slopes.cwiseProduct(step).sum(), 1e-6));
  };
  const auto result = ot::solve(at(0), precise);
  check(ot::gradient(at(0), result).cost.dense(),
        [](const auto& problem) { return ot::solve(problem, precise).objective; });
  check(ot::plan_vjp(at(0), result, cotangent).cost,
        [&](const auto& problem) { return ot::solve(problem, precise).plan.dense().cwiseProduct(cotangent).sum(); });
  check(ot::gradient(at(0), ot::sinkhorn_divergence(at(0), precise)).cost,
        [](const auto& problem) { return ot::sinkhorn_divergence(problem, precise).objective; });

  CHECK_ERROR(ot::InvalidInput, "shape", ot::plan_vjp(at(0), result, cotangent.topRows(3)));
  CHECK_ERROR(ot::InvalidInput, "sizes", ot::gradient(ot::test::cloud_problem(sample_clouds(true)), result));
}
