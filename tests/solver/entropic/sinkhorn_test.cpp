#include <ot/cost/saturated.hpp>

#include "support/data.hpp"
#include "support/entropic_checks.hpp"
#include "support/hard_cases.hpp"

namespace ot::test {
namespace {

template <class Rule>
EntropicResult solve_hard_case(const HardCase& hard, Rule rule, Number tolerance) {
  const Sinkhorn solver{.epsilon = hard.number("epsilon"), .tolerance = tolerance};
  if (hard.has("C")) return solve(matrix_problem(hard.matrix("C"), hard.vector("a"), hard.vector("b"), rule), solver);
  return solve(cloud_problem({hard.matrix("X"), hard.matrix("Y"), hard.vector("a"), hard.vector("b")}, rule), solver);
}

TEST_CASE("Sinkhorn solves the hard cases") {
  for (const HardCase& hard : hard_cases("sinkhorn")) {
    INFO(hard.name);
    if (!hard.error.empty()) {
      CHECK_ERROR(InvalidInput, hard.error, solve_hard_case(hard, Balanced{}, {}));
      continue;
    }
    CHECK_THAT(solve_hard_case(hard, Balanced{}, {}).cost, WithinAbs(hard.cost, 1e-4 * hard.cost));
    CHECK_THAT(solve_hard_case(hard, Balanced{}, 1e-10).cost, WithinAbs(hard.cost, hard.margin()));
  }
}

TEST_CASE("Sinkhorn solves the hard unbalanced cases") {
  for (const HardCase& hard : hard_cases("unbalanced_kl")) {
    INFO(hard.name);
    const KL rule{hard.number("rho")};
    CHECK_THAT(solve_hard_case(hard, rule, {}).cost, WithinRel(hard.cost, 1e-4));
    const EntropicResult precise = solve_hard_case(hard, rule, 1e-10);
    CHECK_THAT(precise.cost, WithinRel(hard.cost, hard.rtol));
    CHECK_THAT(precise.plan.row_sums().sum(), WithinRel(hard.mass, hard.rtol));
  }
}

TEST_CASE("Sinkhorn matches the single-cell references") {
  if (!has_data("pbmc")) return;
  const Eigen::MatrixXd cells = load_data("pbmc/pcs").matrix();
  const Eigen::VectorXd donors = load_data("pbmc/donor").matrix().reshaped();
  const auto of_donor = [&](double donor) {
    std::vector<Index> rows;
    for (Index i = 0; i < donors.size(); ++i) {
      if (donors[i] == donor) rows.push_back(i);
    }
    return PointCloud{cells(rows, Eigen::indexing::all)};
  };
  constexpr double mean = 344.65515;
  const Sinkhorn solver{.epsilon = 0.05 * mean};
  CHECK_THAT(solve(Problem{of_donor(1), of_donor(2)}, solver).cost, WithinRel(141.961326, 1e-5));
  const auto relaxed = solve(Problem{of_donor(1), of_donor(2), SqEuclidean{}, KL{mean}}, solver);
  CHECK_THAT(relaxed.cost, WithinRel(100.437955, 1e-5));
  CHECK_THAT(relaxed.plan.row_sums().sum(), WithinRel(0.784986, 1e-5));
}

TEST_CASE("Sinkhorn agrees with long-double sweeps at every tail length") {
  for (Index n = 1; n <= 35; ++n) {
    const CloudPair clouds = mixtures(n, 36 - n, 1 + n % 4, static_cast<std::uint64_t>(n));
    const Eigen::MatrixXd cost = squared_distances(clouds.x, clouds.y);
    const EntropicAnswer answer = long_double_sinkhorn(cost, clouds.a, clouds.b, 0.05);
    const Sinkhorn solver{.epsilon = 0.05, .tolerance = 1e-10};
    const RowMatrix<double> by_row = cost;
    for (const EntropicResult& result :
         {solve(cloud_problem(clouds), solver), solve(matrix_problem(cost, clouds.a, clouds.b), solver),
          solve(Problem{Histogram{clouds.a}, Histogram{clouds.b}, DenseCost{by_row}}, solver)}) {
      INFO("n = " << n);
      CHECK((checked_plan(result, cost, clouds.a, clouds.b) - answer.plan).lpNorm<1>() < 1e-8);
      CHECK_THAT(result.objective, WithinRel(answer.objective, 1e-10));
    }
    check_balanced(solve(cloud_problem(clouds), Sinkhorn{.epsilon = 0.05}), clouds);
  }
}

TEST_CASE("Sinkhorn converges by default from huge to tiny epsilon") {
  const CloudPair weighted = mixtures(500, 500, 2, 3);
  const Eigen::VectorXd uniform = Eigen::VectorXd::Constant(500, 1.0 / 500);
  const Eigen::MatrixXd cost = squared_distances(weighted.x, weighted.y);
  for (const double factor : {1e3, 1e-1, 1e-3, 1e-4, 1e-5}) {
    INFO("factor " << factor);
    const Sinkhorn solver{.epsilon = factor * cost.mean()};
    check_balanced(solve(cloud_problem(weighted), solver), weighted);
    check_balanced(solve(matrix_problem(cost, uniform, uniform), solver), cost, uniform, uniform);
    if (factor < 1e-4) continue;
    const auto single =
        solve(Problem{PointCloud{weighted.x.cast<float>()}, PointCloud{weighted.y.cast<float>()}}, solver);
    STATIC_REQUIRE(std::same_as<decltype(single.plan.dense()), Eigen::MatrixXf>);
    CHECK(marginal_error(single.plan.dense().cast<double>(), uniform, uniform) < 1.01e-4);
  }
}

TEST_CASE("Sinkhorn is right or says so when epsilon is below rounding") {
  const CloudPair clouds = mixtures(40, 30, 2, 4);
  const double nearly_exact = solve(cloud_problem(clouds), Sinkhorn{.epsilon = 1e-7}).cost;
  for (const double epsilon : {1e-9, 1e-13, 1e-20, 1e-300}) {
    try {
      const double cost = solve(cloud_problem(clouds), Sinkhorn{.epsilon = epsilon}).cost;
      CHECK_THAT(cost, WithinRel(nearly_exact, 1e-4));
    } catch (const NotConverged& failure) {
      CHECK(failure.report.marginal_error > 1e-6);
    }
  }
}

TEST_CASE("Sinkhorn does not depend on order, place or units") {
  const CloudPair clouds = mixtures(60, 45, 3, 5);
  const Sinkhorn solver{.tolerance = 1e-10};
  const EntropicResult base = solve(cloud_problem(clouds), solver);
  const auto order = Generator(1).permutation(60);
  const EntropicResult shuffled =
      solve(cloud_problem({clouds.x(order, Eigen::indexing::all), clouds.y, clouds.a(order), clouds.b}), solver);
  CHECK((shuffled.plan.dense() - base.plan.dense()(order, Eigen::indexing::all)).lpNorm<1>() < 1e-8);
  const EntropicResult shifted = solve(cloud_problem({clouds.x, clouds.y.array() + 30, clouds.a, clouds.b}), solver);
  CHECK((shifted.plan.dense() - base.plan.dense()).lpNorm<1>() < 1e-8);
  for (const double unit : {1e-60, 1e60}) {
    const auto scaled =
        solve(cloud_problem({unit * clouds.x, unit * clouds.y, clouds.a / unit, clouds.b / unit}), solver);
    CHECK_THAT(scaled.epsilon, WithinRel(unit * unit * base.epsilon, 1e-10));
    CHECK_THAT(scaled.cost, WithinRel(unit * base.cost, 1e-8));
  }
}

TEST_CASE("Relative epsilon ignores offsets, outliers and a spread of zero") {
  Generator random(6);
  const Eigen::VectorXd a = random.weights(80);
  Eigen::MatrixXd cost = random.uniform(80, 80);
  const auto epsilon_of = [&](const Eigen::MatrixXd& values) {
    return solve(matrix_problem(values, a, a), Sinkhorn{}).epsilon;
  };
  const double base = epsilon_of(cost);
  CHECK_THAT(base, WithinRel(0.05 * 0.4, 0.15));
  CHECK_THAT(solve(matrix_problem(cost, a, a), Sinkhorn{.epsilon = Relative{1}}).epsilon, WithinRel(20 * base, 1e-12));
  CHECK_THAT(
      epsilon_of(cost + 100 * random.normal(80, 1).replicate(1, 80) + 100 * random.normal(1, 80).replicate(80, 1)),
      WithinRel(base, 1e-9));
  cost(3, 4) = 1e13;
  cost(5, 6) = infinity;
  CHECK_THAT(epsilon_of(cost), WithinRel(base, 0.02));
  for (const double constant : {0.0, 7.0}) {
    const auto flat = solve(matrix_problem(Eigen::MatrixXd::Constant(80, 80, constant), a, a), Sinkhorn{});
    CHECK((flat.plan.dense() - a * a.transpose()).lpNorm<1>() < 1e-6);
  }
}

TEST_CASE("Sinkhorn takes ties, and weights that are zero or tiny") {
  Generator random(7);
  CloudPair clouds{random.lattice(70, 2, 4), random.lattice(50, 2, 4), random.weights(70), random.weights(50)};
  clouds.a.head(9).setZero();
  clouds.b.head(4) << 0, 1e-12, 1e-40, 1e-300;
  clouds.a /= clouds.a.sum();
  clouds.b /= clouds.b.sum();
  const Eigen::MatrixXd cost = squared_distances(clouds.x, clouds.y);
  for (const double epsilon : {1.0, 1e-2, 1e-4}) {
    const EntropicResult result = solve(cloud_problem(clouds), Sinkhorn{.epsilon = epsilon});
    check_balanced(result, clouds);
    // Points without mass still get the potential that a light point would have there.
    const Eigen::MatrixXd by_column =
        gibbs_plan(cost, clouds.a, Eigen::VectorXd::Ones(50), result.f, result.g, epsilon);
    const Eigen::MatrixXd by_row = gibbs_plan(cost, Eigen::VectorXd::Ones(70), clouds.b, result.f, result.g, epsilon);
    CHECK((by_column.colwise().sum().array() - 1).abs().maxCoeff() < 1e-3);
    CHECK((by_row.rowwise().sum().array() - 1).abs().maxCoeff() < 1e-3);
  }
}

TEST_CASE("Sinkhorn takes one huge cost, and weights of every magnitude in distant clusters") {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    INFO("seed " << seed);
    Generator random(seed);
    Eigen::MatrixXd cost = random.uniform(5, 4);
    cost(1, 1) = 1e13;
    const Eigen::VectorXd a = Eigen::VectorXd::Constant(5, 0.2);
    const Eigen::VectorXd b = Eigen::VectorXd::Constant(4, 0.25);
    check_balanced(solve(matrix_problem(cost, a, b), Sinkhorn{.epsilon = 1e-3}), cost, a, b);

    CloudPair clouds = mixtures(40, 40, 2, seed);
    clouds.x.topRows(20).array() += 20;
    clouds.y.topRows(20).array() += 20;
    clouds.a = (8 * random.normal(40, 1)).array().exp();
    clouds.b = (8 * random.normal(40, 1)).array().exp();
    clouds.a /= clouds.a.sum();
    clouds.b /= clouds.b.sum();
    check_balanced(solve(cloud_problem(clouds), Sinkhorn{.epsilon = 2e-4, .max_iterations = 10'000}), clouds);
  }
}

TEST_CASE("Sinkhorn takes any cost between points") {
  const CloudPair clouds = mixtures(30, 20, 2, 8);
  const Eigen::MatrixXd squares = squared_distances(clouds.x, clouds.y);
  const auto check = [&](const auto& cost, const Eigen::MatrixXd& values) {
    const Problem problem{PointCloud{clouds.x, clouds.a}, PointCloud{clouds.y, clouds.b}, cost};
    check_balanced(solve(problem, Sinkhorn{.epsilon = 0.01}), values, clouds.a, clouds.b);
  };
  check(Euclidean{}, squares.cwiseSqrt());
  check(Saturated{SqEuclidean{}, 0.2}, squares.cwiseMin(0.2));
  check([](const auto& x, const auto& y) { return -x.dot(y); }, -clouds.x * clouds.y.transpose());
}

}  // namespace
}  // namespace ot::test
