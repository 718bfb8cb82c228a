// How the solver runs: warm starts, budgets, progress, threads, workspaces and errors.
#include <ot/solver/exact/workspace.hpp>

#include "common.hpp"

namespace ot::test {

TEST_CASE("a warm start gives the optimum wherever it starts from") {
  Generator random(30);
  for (const Index n : {40, 600}) {
    for (const bool uniform : {false, true}) {
      CloudPair clouds = mixtures(n, n, 2, 30);
      if (uniform) clouds.a = clouds.b = equal_weights(n);
      const auto first = solve(cloud_problem(clouds));
      const auto partial = solve(cloud_problem(clouds, SqEuclidean{}, Partial{0.6}));
      if (!uniform)
        CHECK(solve(cloud_problem(clouds), NetworkSimplex{}, first).report.iterations < first.report.iterations);
      for (const double step : {0.0, 1e-4, 1e-2, 1.0}) {
        CAPTURE(n, uniform, step);
        CloudPair moved = clouds;
        moved.x += step * random.normal(n, 2);
        if (step == 1e-2) moved.a = random.weights(n);
        const MatrixXd C = squared_distances(moved.x, moved.y);
        const MatrixXd noisy = forbid_some(C + step * random.uniform(n, n), step / 3, random);
        check_optimal(C, moved.a, moved.b, solve(cloud_problem(moved), NetworkSimplex{}, first));
        check_optimal(noisy, moved.a, moved.b, solve(matrix_problem(noisy, moved.a, moved.b), NetworkSimplex{}, first));
        const auto problem = cloud_problem(moved, SqEuclidean{}, Partial{0.6});
        CHECK_THAT(solve(problem, NetworkSimplex{}, partial).cost, WithinRel(solve(problem).cost, 1e-12));
      }
      CHECK_ERROR(InvalidInput, "same sizes", solve(cloud_problem(mixtures(n, 5, 2, 1)), NetworkSimplex{}, first));
    }
  }
}

TEST_CASE("a run that is cut short returns a coupling and an honest gap") {
  for (const Index n : {100, 800}) {
    const CloudPair clouds = mixtures(n, n, 2, 31);
    const auto problem = cloud_problem(clouds);
    const double optimum = solve(problem).cost;
    const auto cut = solve(problem, NetworkSimplex{.budget = {.iterations = 0}});
    CHECK(cut.report.status == Status::budget_spent);
    CHECK(cut.cost > optimum);
    CHECK(clouds.a.dot(cut.f) + clouds.b.dot(cut.g) < optimum);
    const Certificate certificate = certify(problem, cut);
    CHECK(certificate.marginal_error < 1e-13);
    CHECK(certificate.dual_error < 1e-13);
    CHECK_THAT(cut.report.gap, WithinRel(certificate.gap, 1e-9));
    CHECK(solve(problem, NetworkSimplex{.budget = {.seconds = 0}}).report.status == Status::budget_spent);
    CHECK_ERROR(NotConverged, "max_iterations", solve(problem, NetworkSimplex{.max_iterations = 0}));
  }
}

TEST_CASE("the progress callback sees every round and can stop the run") {
  const auto problem = cloud_problem(mixtures(800, 800, 2, 32));
  std::vector<Iteration> records;
  const auto result =
      solve(problem, NetworkSimplex{.progress = [&](const Iteration& record) { records.push_back(record); }});
  REQUIRE(std::ssize(records) == result.report.iterations);
  CHECK_THAT(records.back().objective, WithinRel(result.cost, 1e-12));
  const auto stopped =
      solve(problem, NetworkSimplex{.progress = [](const Iteration& record) { return record.iteration < 3; }});
  CHECK(stopped.report.status == Status::stopped);
  CHECK(stopped.report.iterations == 3);
}

#ifdef _OPENMP
TEST_CASE("the bits do not depend on the number of threads") {
  const int threads = omp_get_max_threads();
  for (const Index dimension : {2, 20}) {
    const auto problem = cloud_problem(mixtures(1600, 1500, dimension, 33));
    omp_set_num_threads(1);
    const auto serial = solve(problem);
    omp_set_num_threads(5);
    const auto parallel = solve(problem);
    omp_set_num_threads(threads);
    CHECK(serial.plan.entries() == parallel.plan.entries());
    CHECK(serial.f == parallel.f);
    CHECK(serial.cost == parallel.cost);
  }
}
#endif

TEST_CASE("a workspace gives the same answers as solve, one problem after another") {
  Generator random(34);
  Workspace<double> workspace;
  for (std::uint64_t trial = 0; trial < 30; ++trial) {
    const auto problem = cloud_problem(mixtures(random.integer(1, 200), random.integer(1, 200), 2, trial));
    const auto expected = solve(problem);
    const auto answer = workspace.solve(problem);
    CHECK(answer.cost == expected.cost);
    CHECK(answer.plan.entries() == expected.plan.entries());
    CHECK(answer.g == expected.g);
    CHECK_THAT(workspace.solve(problem, {}, answer).cost, WithinRel(expected.cost, 1e-12));
    CHECK_THROWS_AS(workspace.solve(matrix_problem(MatrixXd{{infinity}}, VectorXd{{1}}, VectorXd{{1}})), Infeasible);
  }
}

TEST_CASE("bad problems are refused with their cause") {
  for (const Index n : {4, 300}) {
    const CloudPair clouds = mixtures(n, n, 2, 35);
    const auto not_a_number = [](const auto& x, const auto& y) { return std::sqrt(x[0] - y[0] - 10); };
    MatrixXd C = MatrixXd::Ones(n, n);
    C(2, 3) = -infinity;
    CHECK_ERROR(InvalidInput, "cost(2, 3) is -inf", solve(matrix_problem(C, clouds.a, clouds.b)));
    CHECK_ERROR(InvalidInput, "shape", solve(matrix_problem(C.leftCols(3), clouds.a, clouds.b)));
    CHECK_ERROR(InvalidInput, "NaN", solve(cloud_problem(clouds, not_a_number)));
    CHECK_ERROR(InvalidInput, "dimension", solve(cloud_problem({clouds.x, MatrixXd::Ones(n, 3), clouds.a, clouds.b})));
    CHECK_ERROR(InvalidInput, "rescale", solve(cloud_problem({1e200 * clouds.x, clouds.y, clouds.a, clouds.b})));
    CHECK_ERROR(InvalidInput, "total mass", solve(cloud_problem({clouds.x, clouds.y, clouds.a, 1.000001 * clouds.b})));
    CHECK_ERROR(InvalidInput, "direction",
                solve(cloud_problem({0 * clouds.x, clouds.y, clouds.a, clouds.b}, Cosine{})));
    CHECK_ERROR(InvalidInput, "tolerance", solve(cloud_problem(clouds), NetworkSimplex{.tolerance = -1}));
  }
}

}  // namespace ot::test
