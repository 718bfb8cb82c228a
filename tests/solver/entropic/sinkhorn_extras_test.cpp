#include <ot/solver/entropic/batch.hpp>
#include <ot/solver/entropic/initializers.hpp>
#include <ot/tools/sinkhorn_divergence.hpp>

#include "support/entropic_checks.hpp"

namespace ot::test {
namespace {

/// The marginal error of the very first sweep; the full solve must be right as well.
template <class Start>
double first_error(const CloudPair& clouds, double epsilon, Start start) {
  check_balanced(solve(cloud_problem(clouds), Sinkhorn{.epsilon = epsilon, .start = start}), clouds);
  const Sinkhorn once{.epsilon = epsilon, .start = start, .budget = {.iterations = 1}};
  return solve(cloud_problem(clouds), once).report.marginal_error;
}

TEST_CASE("Each start of Sinkhorn lands nearer than zero does") {
  Generator random(1);
  const Eigen::VectorXd a = random.weights(400);
  const CloudPair plane{random.normal(400, 2), 0.5 * random.normal(400, 2).array() + 2, a, a};
  const double from_zero = first_error(plane, 0.3, ZeroStart{});
  CHECK(first_error(plane, 0.3, GaussianStart{}) < from_zero / 5);
  CHECK(first_error(plane, 0.3, SubsampleStart{.size = 200}) < from_zero / 5);
  const CloudPair line = mixtures(300, 200, 1, 2);
  CHECK(first_error(line, 1e-3, SortingStart{}) < first_error(line, 1e-3, ZeroStart{}) / 5);

  CloudPair flat = mixtures(30, 20, 3, 3);
  flat.y.col(2).setZero();
  first_error(flat, 0.01, GaussianStart{});
  const Eigen::MatrixXd cost = squared_distances(flat.x, flat.y);
  check_balanced(solve(matrix_problem(cost, flat.a, flat.b), Sinkhorn{.start = SubsampleStart{.size = 9}}), flat);
}

TEST_CASE("A batch gives what its problems give one by one") {
  Generator random(4);
  const CloudPair clouds = mixtures(31, 43, 2, 4);
  const Eigen::MatrixXd cost = squared_distances(clouds.x, clouds.y);
  Eigen::MatrixXd B = (random.uniform(43, 19).array() - 0.2).max(0);
  B.array().rowwise() /= B.colwise().sum().eval().array();
  const auto problem = matrix_problem(cost, clouds.a, clouds.b);
  // The smallest ε is beyond a shared matrix.
  for (const double epsilon : {0.05, cost.maxCoeff() / 490, 1e-4}) {
    const auto results = solve_batch(problem, clouds.a, B, Sinkhorn{.epsilon = epsilon});
    REQUIRE(results.size() == 19);
    for (Index k = 0; k < 19; ++k) check_balanced(results[static_cast<std::size_t>(k)], cost, clouds.a, B.col(k));
  }
  const Eigen::MatrixXd A = random.uniform(31, 19);
  const auto relaxed = solve_batch(matrix_problem(cost, clouds.a, clouds.b, KL{0.5}), A, B, Sinkhorn{.epsilon = 0.05});
  CHECK_THAT(relaxed[17].objective,
             WithinRel(long_double_sinkhorn(cost, A.col(17), B.col(17), 0.05, 0.5, 0.5).objective, 1e-8));
  const auto cut = solve_batch(problem, clouds.a, B, Sinkhorn{.epsilon = 0.05, .budget = {.iterations = 2}});
  CHECK(cut[5].report.status == Status::budget_spent);

  CHECK_ERROR(InvalidInput, "columns", solve_batch(problem, A.leftCols(2).eval(), B, Sinkhorn{}));
  CHECK_ERROR(InvalidInput, "rows", solve_batch(problem, B, B, Sinkhorn{}));
  B(0, 7) = -1;
  CHECK_ERROR(InvalidInput, "column 7", solve_batch(problem, clouds.a, B, Sinkhorn{}));
}

TEST_CASE("The Sinkhorn divergence includes its entropy terms") {
  CloudPair clouds = mixtures(33, 27, 2, 5);
  const auto expected = [&](double rho) {
    const auto term = [&](const Eigen::MatrixXd& x, const Eigen::VectorXd& a, const Eigen::MatrixXd& y,
                          const Eigen::VectorXd& b) {
      return long_double_sinkhorn(squared_distances(x, y), a, b, 0.1, rho, rho).objective;
    };
    const double surplus = clouds.a.sum() - clouds.b.sum();
    return term(clouds.x, clouds.a, clouds.y, clouds.b) - term(clouds.x, clouds.a, clouds.x, clouds.a) / 2 -
           term(clouds.y, clouds.b, clouds.y, clouds.b) / 2 + 0.1 * surplus * surplus / 2;
  };
  CHECK_THAT(sinkhorn_divergence(cloud_problem(clouds), Sinkhorn{.epsilon = 0.1}).objective,
             WithinRel(expected(infinity), 1e-8));
  clouds.b *= 2;
  CHECK_THAT(sinkhorn_divergence(cloud_problem(clouds, KL{0.4}), Sinkhorn{.epsilon = 0.1}).objective,
             WithinRel(expected(0.4), 1e-8));
}

TEST_CASE("The Sinkhorn divergence vanishes on equal measures, and its symmetric terms take few sweeps") {
  const CloudPair clouds = mixtures(500, 450, 2, 6);
  for (const double epsilon : {1.0, 1e-2, 1e-4}) {
    const auto result = sinkhorn_divergence(cloud_problem(clouds), Sinkhorn{.epsilon = epsilon});
    CHECK(result.objective > 0);
    CHECK(result.source.report.iterations <= 10);
    check_balanced(result.target, {clouds.y, clouds.y, clouds.b, clouds.b});
    const auto same = cloud_problem({clouds.x, clouds.x, clouds.a, clouds.a});
    CHECK_THAT(sinkhorn_divergence(same, Sinkhorn{.epsilon = epsilon}).objective, WithinAbs(0, 1e-6 * epsilon));
  }
  const auto relative = sinkhorn_divergence(cloud_problem(clouds));
  CHECK(relative.source.epsilon == relative.cross.epsilon);

  Generator random(7);
  const Eigen::MatrixXd lopsided = random.uniform(20, 20);
  const Eigen::VectorXd a = random.weights(20);
  check_balanced(sinkhorn_divergence(matrix_problem(lopsided, a, random.weights(20))).source, lopsided, a, a);
}

}  // namespace
}  // namespace ot::test
