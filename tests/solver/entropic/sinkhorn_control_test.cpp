#include "support/entropic_checks.hpp"

namespace ot::test {
namespace {

TEST_CASE("Every acceleration of Sinkhorn finds the plan, and beats plain sweeps") {
  const CloudPair clouds = mixtures(120, 90, 2, 1);
  const auto sweeps = [&](auto acceleration) {
    const auto result = solve(cloud_problem(clouds), Sinkhorn{.epsilon = 0.002, .acceleration = acceleration});
    check_balanced(result, clouds);
    return result.report.iterations;
  };
  const Index plain = sweeps(NoAcceleration{});
  CHECK(sweeps(AutoAcceleration{}) < plain / 4);
  CHECK(sweeps(Anderson{}) < plain / 4);
  CHECK(sweeps(OverRelaxation{}) < plain / 3);
  CHECK(sweeps(OverRelaxation{.omega = 1.5}) < plain / 2);
}

TEST_CASE("Sinkhorn starts warm") {
  CloudPair clouds = mixtures(80, 70, 2, 2);
  const Sinkhorn solver{.epsilon = 0.003};
  const EntropicResult first = solve(cloud_problem(clouds), solver);
  CHECK(solve(cloud_problem(clouds), solver, first).report.iterations <= 2);
  const Eigen::MatrixXd cost = squared_distances(clouds.x, clouds.y);
  CHECK(solve(matrix_problem(cost, clouds.a, clouds.b), solver, first).report.iterations <= 5);
  clouds.y(0, 0) += 1e-3;
  const EntropicResult near = solve(cloud_problem(clouds), solver, first);
  check_balanced(near, clouds);
  CHECK(near.report.iterations < first.report.iterations);
  const CloudPair unrelated = mixtures(80, 70, 2, 3);
  check_balanced(solve(cloud_problem(unrelated), Sinkhorn{.epsilon = 1e-5}, first), unrelated);
  CHECK_ERROR(InvalidInput, "size", solve(cloud_problem(mixtures(8, 70, 2, 2)), solver, first));
}

TEST_CASE("Sinkhorn is cut short only on request") {
  const CloudPair clouds = mixtures(60, 50, 2, 4);
  const auto problem = cloud_problem(clouds);
  const Eigen::MatrixXd cost = squared_distances(clouds.x, clouds.y);
  for (const int iterations : {0, 3, 25}) {
    const auto result = solve(problem, Sinkhorn{.epsilon = 1e-3, .budget = {.iterations = iterations}});
    CHECK(result.report.status == Status::budget_spent);
    CHECK(result.report.iterations == iterations);
    CHECK(result.epsilon == 1e-3);
    const double error = marginal_error(checked_plan(result, cost, clouds.a, clouds.b), clouds.a, clouds.b);
    CHECK_THAT(result.report.marginal_error, WithinRel(error, 1e-6));
  }
  CHECK(!solve(problem, Sinkhorn{.epsilon = 1e-3, .budget = {.seconds = 0}}).report.converged());
  CHECK_ERROR(NotConverged, "max_iterations", solve(problem, Sinkhorn{.epsilon = 1e-3, .max_iterations = 5}));
  CHECK_ERROR(NotConverged, "tolerance", solve(problem, Sinkhorn{.tolerance = 1e-30}));

  std::vector<Iteration> records;
  const auto watched =
      solve(problem, Sinkhorn{.progress = [&](const Iteration& record) { records.push_back(record); }});
  CHECK(std::ssize(records) == watched.report.iterations);
  CHECK(records.back().error <= 1e-6);
  CHECK_THAT(records.back().objective, WithinRel(watched.objective, 1e-5));
  const auto stopped =
      solve(problem, Sinkhorn{.progress = [](const Iteration& record) { return record.iteration < 4; }});
  CHECK(stopped.report.status == Status::stopped);
  CHECK(stopped.report.iterations == 4);
}

TEST_CASE("Sinkhorn rejects bad settings") {
  const auto problem = cloud_problem(mixtures(5, 5, 2, 5));
  for (const double bad : {0.0, -1.0, infinity, std::nan("")}) {
    CHECK_ERROR(InvalidInput, "epsilon", solve(problem, Sinkhorn{.epsilon = bad}));
    CHECK_ERROR(InvalidInput, "epsilon", solve(problem, Sinkhorn{.epsilon = Relative{bad}}));
    CHECK_ERROR(InvalidInput, "omega", solve(problem, Sinkhorn{.acceleration = OverRelaxation{bad}}));
  }
  CHECK_ERROR(InvalidInput, "memory", solve(problem, Sinkhorn{.memory = -1}));
  CHECK_ERROR(InvalidInput, "memory", solve(problem, Sinkhorn{.acceleration = Anderson{0}}));
}

}  // namespace
}  // namespace ot::test
