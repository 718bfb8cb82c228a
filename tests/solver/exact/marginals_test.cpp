// Partial and TV marginals, saturated costs and outliers.
#include <ot/tools/robust.hpp>

#include "common.hpp"

namespace ot::test {
namespace {

/// The TV objective as a balanced problem: an extra row and column absorb or supply mass, each at its cheapest.
double tv_by_extension(const MatrixXd& C, const VectorXd& a, const VectorXd& b, double rho) {
  MatrixXd extended(C.rows() + 1, C.cols() + 1);
  extended << C, C.rowwise().minCoeff().array().min(0) + rho, C.colwise().minCoeff().array().min(0) + rho, 0;
  VectorXd rows(a.size() + 1);
  VectorXd cols(b.size() + 1);
  rows << a, b.sum();
  cols << b, a.sum();
  return min_cost_flow(extended, rows, cols, rows.sum());
}

double tv_objective(const MatrixXd& C, const VectorXd& a, const VectorXd& b, double rho, const MatrixXd& P) {
  return (P.array() > 0).select(P.cwiseProduct(C), 0).sum() +
         rho * ((P.rowwise().sum() - a).lpNorm<1>() + (P.colwise().sum().transpose() - b).lpNorm<1>());
}

template <class P>
Result<SparsePlan<double>> certified(const P& problem) {
  auto result = solve(problem);
  const Certificate certificate = certify(problem, result);
  CAPTURE(certificate.gap, certificate.marginal_error, certificate.dual_error);
  CHECK(certificate.optimal());
  CHECK_THAT(certificate.objective, WithinAbs(result.objective, 1e-12));
  return result;
}

}  // namespace

TEST_CASE("small partial, TV and saturated problems agree with successive shortest paths") {
  Generator random(20);
  for (int trial = 0; trial < 300; ++trial) {
    CAPTURE(trial);
    const Index n = random.integer(2, 8);
    const Index m = random.integer(1, 8);
    const MatrixXd C = forbid_some(random.uniform(n, m).array() - (trial % 2 == 0 ? 0 : 0.3), trial % 3 * 0.2, random);
    VectorXd a = random.weights(n);
    a[0] = trial % 5 == 0 ? 0 : a[0];
    const VectorXd b = random.weights(m) * (0.5 + random.uniform(1, 1)(0));
    const double mass = std::min(a.sum(), b.sum()) * (trial % 4 == 0 ? 1 : random.uniform(1, 1)(0));
    const double rho = 0.15 + random.uniform(1, 1)(0) / 2;
    const double cap = random.uniform(1, 1)(0) - 0.1;
    const MatrixXd capped = C.cwiseMin(cap);
    const auto saturated = [&](const VectorXd& targets, auto rule) {
      return certified(Problem{Histogram{a}, Histogram{targets}, Saturated{DenseCost{C}, cap}, rule});
    };

    if (const double expected = min_cost_flow(C, a, b, mass); expected < infinity) {
      const auto result = certified(matrix_problem(C, a, b, Partial{mass}));
      CHECK_THAT(result.cost, WithinAbs(expected, 1e-12));
      CHECK_THAT(result.plan.dense().sum(), WithinRel(mass, 1e-12));
    } else {
      CHECK_ERROR(Infeasible, "infeasible", solve(matrix_problem(C, a, b, Partial{mass})));
    }
    const auto tv = certified(matrix_problem(C, a, b, TV{rho}));
    CHECK_THAT(tv.objective, WithinAbs(tv_by_extension(C, a, b, rho), 1e-12));
    CHECK_THAT(tv.objective, WithinAbs(tv_objective(C, a, b, rho, tv.plan.dense()), 1e-12));

    const VectorXd balanced = b * a.sum() / b.sum();
    check_optimal(capped, a, balanced, saturated(balanced, Balanced{}));
    CHECK_THAT(saturated(b, Partial{mass}).cost, WithinAbs(min_cost_flow(capped, a, b, mass), 1e-12));
    CHECK_THAT(saturated(b, TV{rho}).objective, WithinAbs(tv_by_extension(capped, a, b, rho), 1e-12));
  }
}

TEST_CASE("TV with positive costs moves mass while it costs less than two rho") {
  const CloudPair clouds = mixtures(12, 9, 2, 21);
  const double expected = min_cost_flow(squared_distances(clouds.x, clouds.y), clouds.a, clouds.b, 1, 0.1);
  CHECK_THAT(solve(cloud_problem(clouds, SqEuclidean{}, TV{0.05})).objective, WithinRel(expected, 1e-12));
  CHECK_ERROR(InvalidInput, "unbounded", solve(matrix_problem(-MatrixXd::Ones(12, 9), clouds.a, clouds.b, TV{0.4})));
}

TEST_CASE("large partial and TV problems equal their balanced extensions") {
  Generator random(22);
  CloudPair clouds = mixtures(450, 380, 2, 22);
  clouds.b *= 1.3;
  clouds.x.row(1) = clouds.x.row(0);
  clouds.a[2] = 0;
  const MatrixXd geometric = squared_distances(clouds.x, clouds.y);
  const auto extension = [&](const MatrixXd& C, double price, double corner, double moved) {
    MatrixXd extended = MatrixXd::Constant(451, 381, price);
    extended.topLeftCorner(450, 380) = C;
    extended(450, 380) = corner;
    VectorXd a(451);
    VectorXd b(381);
    a << clouds.a, clouds.b.sum() - moved;
    b << clouds.b, clouds.a.sum() - moved;
    const auto result = solve(matrix_problem(extended, a, b));
    check_optimal(extended, a, b, result);
    return result.cost;
  };
  for (const double mass : {0.01, 0.7, clouds.a.sum()}) {
    CHECK_THAT(certified(cloud_problem(clouds, SqEuclidean{}, Partial{mass})).cost,
               WithinRel(extension(geometric, 0, infinity, mass), 1e-11));
  }
  CHECK_THAT(certified(cloud_problem(clouds, SqEuclidean{}, TV{0.02})).objective,
             WithinRel(extension(geometric, 0.02, 0, 0), 1e-12));
  for (const MatrixXd& C : {geometric, random.uniform(450, 380), forbid_some(geometric, 0.98, random)}) {
    CHECK_THAT(certified(matrix_problem(C, clouds.a, clouds.b, Partial{0.7})).cost,
               WithinRel(extension(C, 0, infinity, 0.7), 1e-11));
    CHECK_THAT(certified(matrix_problem(C, clouds.a, clouds.b, TV{0.01})).objective,
               WithinRel(extension(C, 0.01, 0, 0), 1e-12));
    certified(matrix_problem(C.array() - 0.01, clouds.a, clouds.b, TV{0.01}));
  }
}

TEST_CASE("a huge rho or cap does not blur the plan") {
  for (const Index n : {20, 300}) {
    CloudPair clouds = mixtures(n, n + 5, 2, 25);
    const double balanced = solve(cloud_problem(clouds)).cost;
    CHECK_THAT(certified(cloud_problem(clouds, Saturated{SqEuclidean{}, 1e12}, Partial{1})).cost,
               WithinRel(balanced, 1e-12));
    clouds.b *= 2;
    const double partial = solve(cloud_problem(clouds, SqEuclidean{}, Partial{1})).cost;
    CHECK_THAT(solve(cloud_problem(clouds, SqEuclidean{}, TV{1e15})).cost, WithinRel(partial, 1e-12));
    CHECK_THAT(solve(cloud_problem(clouds, Saturated{SqEuclidean{}, 1e3}, TV{1e15})).cost, WithinRel(partial, 1e-12));
  }
}

TEST_CASE("a light outlier with a huge potential does not spoil the certificate") {
  CloudPair clouds = mixtures(20, 20, 2, 26);
  clouds.y.row(0) *= 1e9;
  clouds.b[1] += std::exchange(clouds.b[0], 0);
  certified(cloud_problem(clouds));
  clouds.b[0] = 1e-30;
  const auto saturated = cloud_problem(clouds, Saturated{SqEuclidean{}, 1e15});
  clouds.b[0] = 0;
  CHECK_THAT(certified(saturated).cost, WithinRel(solve(cloud_problem(clouds)).cost, 1e-12));
}

TEST_CASE("a saturated cost equals its thresholded matrix") {
  Generator random(23);
  const CloudPair clouds = mixtures(420, 390, 2, 23);
  const MatrixXd C = squared_distances(clouds.x, clouds.y);
  for (const double cap : {0.0, 0.003, 0.1, 1e15, infinity}) {
    CAPTURE(cap);
    check_optimal(C.cwiseMin(cap), clouds.a, clouds.b, certified(cloud_problem(clouds, Saturated{SqEuclidean{}, cap})));
  }
  const MatrixXd listed = forbid_some(C, 0.99, random);
  const Problem problem{Histogram{clouds.a}, Histogram{clouds.b}, Saturated{SparseCost{finite_entries(listed)}, 0.2}};
  check_optimal(listed.cwiseMin(0.2), clouds.a, clouds.b, certified(problem));
}

TEST_CASE("robust transport names planted outliers") {
  Generator random(24);
  MatrixXd X = random.normal(300, 2);
  const std::vector<Index> planted{3, 77, 150, 299};
  X(planted, Eigen::indexing::all).array() += 50;
  const auto result = robust_transport(Problem{PointCloud{X}, PointCloud{random.normal(200, 2)}}, 25);
  CHECK(result.source_outliers.indices == planted);
  CHECK_THAT(result.source_outliers.mass.sum(), WithinRel(4.0 / 300, 1e-12));
  CHECK_THAT(result.target_outliers.mass.sum(), WithinRel(4.0 / 300, 1e-12));
  CHECK(result.cost < 1);
}

}  // namespace ot::test
