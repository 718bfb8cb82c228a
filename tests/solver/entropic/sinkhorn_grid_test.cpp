#include <ot/measure/grid.hpp>

#include "support/entropic_checks.hpp"

namespace ot::test {
namespace {

/// A grid with random weights, a third of them zero, and an empty stretch at its start.
Grid<double> patchy_grid(const std::vector<Axis>& axes, std::uint64_t seed) {
  Generator random(seed);
  Index cells = 1;
  for (const Axis& axis : axes) cells *= axis.size;
  Eigen::VectorXd weights = (random.uniform(cells, 1).array() - 0.3).max(0);
  weights.head(cells / 4).setZero();
  return {weights / weights.sum(), axes};
}

TEST_CASE("The separable kernel solves grids of any shape at any epsilon") {
  const std::vector<std::array<std::vector<Axis>, 2>> shapes{
      {{{{19}, {17}}, {{19}, {17}}}},
      {{{{33, 0.5}, {9, 2, -40}}, {{12}, {21, 1, 3}}}},
      {{{{5}, {6}, {7}}, {{4, 2}, {9, 0.5}, {3}}}},
  };
  for (const auto& [source_axes, target_axes] : shapes) {
    const Grid<double> mu = patchy_grid(source_axes, 1);
    const Grid<double> nu = patchy_grid(target_axes, 2);
    const Eigen::MatrixXd cost = squared_distances(mu.points(), nu.points());
    for (const double epsilon : {1e4, 20.0, 1.0, 0.01}) {
      INFO(mu.size() << " cells, epsilon " << epsilon);
      const EntropicResult result = solve(Problem{mu, nu}, Sinkhorn{.epsilon = epsilon});
      check_balanced(result, cost, mu.masses(), nu.masses());
      const Eigen::MatrixXd plan = result.plan.dense();
      CHECK(result.plan.apply(nu.points()).isApprox(plan.lazyProduct(nu.points()), 1e-9));
      CHECK(result.plan.apply_transpose(mu.points()).isApprox(plan.transpose().lazyProduct(mu.points()), 1e-9));
      double visited_cost = 0;
      result.plan.for_each([&](Index i, Index j, double mass) { visited_cost += mass * cost(i, j); });
      CHECK_THAT(visited_cost, WithinRel(result.cost, 1e-9));
    }
  }
}

TEST_CASE("The separable kernel agrees with the dense one under every rule") {
  const Grid<double> mu = patchy_grid({{18}, {16}}, 3);
  const Grid<double> nu = patchy_grid({{16, 1, 2}, {17}}, 4);
  const Eigen::MatrixXd x = mu.points();
  const Eigen::MatrixXd y = nu.points();
  const Eigen::MatrixXd cost = Eigen::MatrixXd::NullaryExpr(
      x.rows(), y.rows(), [&](Index i, Index j) { return (x.row(i) - y.row(j)).lpNorm<1>(); });
  const auto check = [&](auto rule) {
    const Sinkhorn solver{.epsilon = 0.2, .tolerance = 1e-10};
    const EntropicResult separable = solve(Problem{mu, nu, Manhattan{}, rule}, solver);
    const EntropicResult dense = solve(matrix_problem(cost, mu.masses(), nu.masses(), rule), solver);
    CHECK((checked_plan(separable, cost, mu.masses(), nu.masses()) - dense.plan.dense()).template lpNorm<1>() < 1e-7);
    CHECK_THAT(separable.objective, WithinRel(dense.objective, 1e-8));
  };
  check(Balanced{});
  check(KL{3});
  check(TV{1.3});
  check(Partial{0.7});
}

}  // namespace
}  // namespace ot::test
