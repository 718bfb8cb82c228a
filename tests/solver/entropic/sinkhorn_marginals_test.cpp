#include <ot/cost/sparse_cost.hpp>

#include "support/entropic_checks.hpp"

namespace ot::test {
namespace {

/// The same costs as a SparseCost: infinite entries are left out.
SparseCost<double> listing_of(const Eigen::MatrixXd& cost) {
  Eigen::SparseMatrix<double> sparse(cost.rows(), cost.cols());
  sparse.reserve(Eigen::VectorXi::Constant(cost.cols(), static_cast<int>(cost.rows())));
  for (Index j = 0; j < cost.cols(); ++j) {
    for (Index i = 0; i < cost.rows(); ++i) {
      if (cost(i, j) < infinity) sparse.insert(i, j) = cost(i, j);
    }
  }
  return SparseCost{sparse};
}

/// The results on the stored, the streamed, the transposed and the sparse kernel.
template <class Rule>
std::vector<EntropicResult> on_each_kernel(const CloudPair& clouds, Rule rule, double epsilon, double tolerance) {
  const Eigen::MatrixXd cost = squared_distances(clouds.x, clouds.y);
  const Sinkhorn solver{.epsilon = epsilon, .tolerance = tolerance};
  return {solve(cloud_problem(clouds, rule), solver),
          solve(cloud_problem(clouds, rule), Sinkhorn{.epsilon = epsilon, .memory = 0, .tolerance = tolerance}),
          solve(matrix_problem(cost, clouds.a, clouds.b, rule), solver),
          solve(Problem{Histogram{clouds.a}, Histogram{clouds.b}, listing_of(cost), rule}, solver)};
}

CloudPair unequal_clouds(std::uint64_t seed) {
  CloudPair clouds = mixtures(37, 29, 2, seed);
  clouds.a[0] = clouds.b[3] = 0;
  clouds.b *= 1.4;
  return clouds;
}

double entropic_part(const Eigen::MatrixXd& cost, const Eigen::MatrixXd& plan, const CloudPair& clouds,
                     double epsilon) {
  return plan_cost(cost, plan) + epsilon * relative_entropy(plan, clouds.a * clouds.b.transpose());
}

TEST_CASE("KL marginals agree with long-double sweeps") {
  const CloudPair clouds = unequal_clouds(1);
  const Eigen::MatrixXd cost = squared_distances(clouds.x, clouds.y);
  for (const KL rule : {KL{1}, KL{0.02, 0.5}, KL{infinity, 0.3}, KL{0.3, infinity}, KL{1e-3}}) {
    INFO("rho " << rule.rho_a << " and " << rule.rho_b);
    const EntropicAnswer answer = long_double_sinkhorn(cost, clouds.a, clouds.b, 0.03, rule.rho_a, rule.rho_b);
    for (const EntropicResult& result : on_each_kernel(clouds, rule, 0.03, 1e-10)) {
      CHECK((checked_plan(result, cost, clouds.a, clouds.b) - answer.plan).lpNorm<1>() < 1e-8);
      CHECK_THAT(result.objective, WithinRel(answer.objective, 1e-9));
    }
  }
}

TEST_CASE("KL marginals hold at small epsilon and with far outliers") {
  CloudPair clouds = unequal_clouds(2);
  clouds.x.row(5).array() += 50;
  clouds.y.row(7).array() -= 50;
  const Eigen::MatrixXd cost = squared_distances(clouds.x, clouds.y);
  for (const double rho : {1e-3, 1.0, 1e3}) {
    for (const EntropicResult& result : on_each_kernel(clouds, KL{rho}, 1e-4, 1e-6)) {
      const Eigen::VectorXd rows = clouds.a.array() * (-result.f / rho).array().exp();
      const Eigen::VectorXd cols = clouds.b.array() * (-result.g / rho).array().exp();
      CHECK(marginal_error(checked_plan(result, cost, clouds.a, clouds.b), rows, cols) < 1.01e-6);
    }
  }
}

// For TV and Partial: the objective is a dual value, so a plan whose primal value equals it is optimal.
TEST_CASE("TV marginals close the duality gap") {
  const CloudPair clouds = unequal_clouds(3);
  const Eigen::MatrixXd cost = squared_distances(clouds.x, clouds.y);
  for (const double epsilon : {0.1, 1e-4}) {
    for (const double rho : {0.02, 0.1, 100.0}) {
      INFO("epsilon " << epsilon << ", rho " << rho);
      for (const EntropicResult& result : on_each_kernel(clouds, TV{rho}, epsilon, 1e-8)) {
        const Eigen::MatrixXd plan = checked_plan(result, cost, clouds.a, clouds.b);
        const double primal =
            entropic_part(cost, plan, clouds, epsilon) + rho * plan.sum() * marginal_error(plan, clouds.a, clouds.b);
        const double dual =
            clouds.a.dot(result.f) + clouds.b.dot(result.g) - epsilon * (plan.sum() - clouds.a.sum() * clouds.b.sum());
        CHECK(std::max(result.f.lpNorm<Eigen::Infinity>(), result.g.lpNorm<Eigen::Infinity>()) <= rho);
        CHECK_THAT(primal, WithinRel(dual, 1e-6));
        CHECK_THAT(result.objective, WithinRel(dual, 1e-9));
      }
    }
  }
}

TEST_CASE("Partial marginals move the mass and close the duality gap") {
  const CloudPair clouds = unequal_clouds(4);
  const Eigen::MatrixXd cost = squared_distances(clouds.x, clouds.y);
  for (const double epsilon : {0.1, 1e-4}) {
    for (const double mass : {0.01, 0.6, clouds.a.sum()}) {
      INFO("epsilon " << epsilon << ", mass " << mass);
      for (const EntropicResult& result : on_each_kernel(clouds, Partial{mass}, epsilon, 1e-8)) {
        const Eigen::MatrixXd plan = checked_plan(result, cost, clouds.a, clouds.b);
        CHECK_THAT(plan.sum(), WithinRel(mass, 1e-8));
        CHECK((plan.rowwise().sum() - clouds.a).maxCoeff() < 1e-8);
        CHECK((plan.colwise().sum().transpose() - clouds.b).maxCoeff() < 1e-8);
        const double dual = clouds.a.dot(result.f) - (clouds.a.sum() - mass) * result.f.maxCoeff() +
                            clouds.b.dot(result.g) - (clouds.b.sum() - mass) * result.g.maxCoeff() -
                            epsilon * (mass - clouds.a.sum() * clouds.b.sum());
        CHECK_THAT(entropic_part(cost, plan, clouds, epsilon), WithinRel(dual, 1e-6));
        CHECK_THAT(result.objective, WithinRel(dual, 1e-6));
      }
    }
  }
}

TEST_CASE("Forbidden pairs get no mass, and a pattern without a coupling is infeasible") {
  Generator random(5);
  const Eigen::VectorXd a = Eigen::VectorXd::Constant(40, 1.0 / 40);
  const Eigen::MatrixXd full = random.uniform(40, 40);
  const auto both = [&](const Eigen::MatrixXd& cost, auto rule, const auto& check) {
    check([&] { return solve(matrix_problem(cost, a, a, rule), Sinkhorn{.epsilon = 0.02}); });
    check([&] { return solve(Problem{Histogram{a}, Histogram{a}, listing_of(cost), rule}, Sinkhorn{}); });
  };
  const auto infeasible = [](const auto& run) { CHECK_ERROR(Infeasible, "no coupling", run()); };

  Eigen::MatrixXd cost = (random.uniform(40, 40).array() < 0.8).select(infinity, full);
  cost.diagonal().setZero();
  both(cost, Balanced{}, [&](const auto& run) { check_balanced(run(), cost, a, a); });
  // Only the diagonal can carry mass here, so the potentials have no finite optimum.
  cost = full;
  cost.triangularView<Eigen::StrictlyLower>().setConstant(infinity);
  both(cost, Balanced{}, [&](const auto& run) { check_balanced(run(), cost, a, a); });

  cost = full;
  cost.topRightCorner(11, 30).setConstant(infinity);
  both(cost, Balanced{}, infeasible);
  both(cost, Partial{0.99}, infeasible);
  both(cost, Partial{0.9}, [](const auto& run) { CHECK_THAT(run().plan.row_sums().sum(), WithinRel(0.9, 1e-6)); });

  cost = full;
  cost.row(2).setConstant(infinity);
  for (const bool transposed : {false, true}) {
    if (transposed) cost.transposeInPlace();
    const auto drops_the_point = [&](const auto& run) {
      const EntropicResult result = run();
      CHECK(std::isfinite(result.objective));
      CHECK((checked_plan(result, cost, a, a).array() > 0).count() == 39 * 40);
    };
    both(cost, Balanced{}, infeasible);
    both(cost, transposed ? KL{1, infinity} : KL{infinity, 1}, infeasible);
    both(cost, transposed ? KL{infinity, 1} : KL{1, infinity}, drops_the_point);
    both(cost, KL{1}, drops_the_point);
    both(cost, TV{1}, drops_the_point);
  }
}

}  // namespace
}  // namespace ot::test
