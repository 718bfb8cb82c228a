#include <ot/solver/gromov/entropic_gromov.hpp>

#include "common.hpp"

namespace ot::test {
namespace {

double generalised_kl(const Eigen::ArrayXXd& p, const Eigen::ArrayXXd& q) { return (p * (p / q).log() - p + q).sum(); }

/// At a stationary plan, the gradient plus ε log(P / a⊗b) is fᵢ + gⱼ. Returns it, after checking that and the cost.
template <class Result>
Eigen::MatrixXd check_fixed_point(const Spaces& spaces, const Result& result, Loss loss = square_loss) {
  const Eigen::MatrixXd P = result.plan.dense();
  const Eigen::MatrixXd logs = P.cwiseQuotient(spaces.a * spaces.b.transpose()).array().log();
  Eigen::MatrixXd sums = spaces.gradient(P, loss) + result.epsilon * logs;
  const Eigen::MatrixXd rest = ((sums.colwise() - sums.col(0)).rowwise() - sums.row(0)).array() + sums(0, 0);
  CHECK(rest.cwiseAbs().maxCoeff() < 1e-3 * result.epsilon);
  CHECK_THAT(result.cost, WithinRel(spaces.cost(P, loss), 1e-9));
  return sums;
}

/// `problem_of(options...)` makes the problem that the spaces describe.
template <class ProblemOf>
void check_every_rule(const Spaces& spaces, const ProblemOf& problem_of, double epsilon) {
  const EntropicGromov solver{.epsilon = epsilon, .tolerance = 1e-10};
  const auto smooth_cost = [&](const auto& result) {
    return result.cost + epsilon * generalised_kl(result.plan.dense(), spaces.a * spaces.b.transpose());
  };
  const auto balanced = solve(problem_of(), solver);
  check_fixed_point(spaces, balanced);
  CHECK(spaces.marginal_error(balanced.plan.dense()) < 1e-9);
  CHECK_THAT(balanced.objective, WithinRel(smooth_cost(balanced), 1e-7));
  CHECK(solve(problem_of(), EntropicGromov{.epsilon = epsilon}, balanced).report.iterations <= 4);

  const auto partial = solve(problem_of(Partial{0.6}), solver);
  check_fixed_point(spaces, partial);
  CHECK_THAT(partial.plan.row_sums().sum(), WithinRel(0.6, 1e-9));
  CHECK((partial.plan.col_sums() - spaces.b).maxCoeff() < 1e-9);

  const auto free = solve(problem_of(SemiRelaxed{}), solver);
  const Eigen::MatrixXd row_potentials = check_fixed_point(spaces, free);
  CHECK((row_potentials.colwise() - row_potentials.col(0)).cwiseAbs().maxCoeff() < 1e-3 * epsilon);
  CHECK(free.plan.row_sums().isApprox(spaces.a, 1e-9));
  CHECK_THAT(free.objective, WithinRel(smooth_cost(free), 1e-7));

  for (const double rho : {1.0, 0.01}) {
    const auto relaxed = solve(problem_of(KL{rho}), solver);
    const Eigen::VectorXd p = relaxed.plan.row_sums();
    const Eigen::VectorXd q = relaxed.plan.col_sums();
    const double penalties = rho * (std::log(p[0] / spaces.a[0]) + std::log(q[0] / spaces.b[0]));
    CHECK_THAT(check_fixed_point(spaces, relaxed)(0, 0), WithinAbs(-penalties, 1e-3 * epsilon));
    const double objective = smooth_cost(relaxed) + rho * (generalised_kl(p, spaces.a) + generalised_kl(q, spaces.b));
    CHECK_THAT(relaxed.objective, WithinRel(objective, 1e-7));
  }
}

}  // namespace

TEST_CASE("entropic plans on matrices are stationary under every rule") {
  const Spaces spaces = Spaces::arbitrary(14, 11, 1, 0.8);
  check_every_rule(spaces, [&](const auto&... options) { return spaces.problem(options...); }, 0.01);
  check_fixed_point(spaces, solve(spaces.problem(KLLoss{}), EntropicGromov{.tolerance = 1e-10}), kl_loss);
}

TEST_CASE("entropic plans on clouds are stationary under every rule", "[slow]") {
  const CloudPair clouds = mixtures(100, 30, 2, 2);
  const Fused fused{SqEuclidean{}, 0.9};
  check_every_rule(
      Spaces::of(clouds, 0.9), [&](const auto&... options) { return cloud_problem(clouds, fused, options...); }, 0.02);
}

TEST_CASE("clouds and their matrices give the same entropic optimum, through coarser copies") {
  const CloudPair clouds = mixtures(450, 120, 3, 3);
  const EntropicGromov solver{.epsilon = 0.005};
  const auto factored = solve(cloud_problem(clouds), solver);
  const auto stored = solve(Spaces::of(clouds).problem(), solver);
  CHECK_THAT(stored.objective, WithinRel(factored.objective, 0.01));
  CHECK_THAT(solve(Spaces::of(clouds).problem(), solver, factored).objective, WithinRel(factored.objective, 1e-5));
  CHECK(Spaces::of(clouds).marginal_error(stored.plan.dense()) < 1e-6);
}

TEST_CASE("a small epsilon finds the isometry that the product coupling cannot see") {
  const Eigen::MatrixXd corners = Eigen::MatrixXd::NullaryExpr(8, 3, [](Index i, Index k) { return (i >> k) % 2; });
  const Eigen::MatrixXd distances = squared_distances(corners, corners);
  const Spaces cube = uniform_spaces(distances, distances);
  CHECK(solve(cube.problem(), EntropicGromov{.epsilon = 1e-3}).cost < 1e-12);
  CHECK_THAT(solve(cube.problem(), EntropicGromov{.epsilon = 1e-3, .starts = 1}).cost, WithinRel(1.5, 1e-9));
}

TEST_CASE("the default epsilon follows the units") {
  Spaces spaces = Spaces::of(mixtures(30, 25, 2, 4));
  const auto plain = solve(spaces.problem(), EntropicGromov{});
  spaces.A *= 1024;
  spaces.B *= 1024;
  CHECK(solve(spaces.problem(), EntropicGromov{}).plan.dense().isApprox(plain.plan.dense(), 1e-6));
  CHECK_ERROR(InvalidInput, "epsilon", solve(spaces.problem(), EntropicGromov{.epsilon = 0}));
  CHECK_THROWS_AS(solve(spaces.problem(), EntropicGromov{.starts = 1, .max_iterations = 2}), NotConverged);
}

TEST_CASE("EntropicGromov converges by default over a wide range of settings", "[slow]") {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    const Spaces spaces = seed % 2 == 0 ? Spaces::of(mixtures(40, 30, 3, seed)) : Spaces::arbitrary(25, 30, seed, 0.9);
    for (const double epsilon : {1.0, 1e-2, 1e-3, 1e-5}) {
      CAPTURE(seed, epsilon);
      const EntropicGromov solver{.epsilon = epsilon};
      CHECK(spaces.marginal_error(solve(spaces.problem(), solver).plan.dense()) < 1e-6);
      CHECK_NOTHROW(solve(spaces.problem(Partial{0.5}), solver));
      CHECK_NOTHROW(solve(spaces.problem(SemiRelaxed{}), solver));
      CHECK_NOTHROW(solve(spaces.problem(KL{0.1}), solver));
      CHECK_NOTHROW(solve(spaces.problem(KL{1e-4}), solver));
    }
  }
}

}  // namespace ot::test
