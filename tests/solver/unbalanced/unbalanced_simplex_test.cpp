#include <ot/solve.hpp>

#include "support/entropic_checks.hpp"

namespace {

using ot::test::matrix_problem;

/// The optimality conditions: feasible potentials, mass on tight pairs only, and the marginals that they ask for.
void check_kl_optimal(const ot::Result<ot::SparsePlan<double>>& result, const Eigen::MatrixXd& C,
                      const Eigen::VectorXd& a, const Eigen::VectorXd& b, const ot::KL& rule) {
  const Eigen::MatrixXd plan = result.plan.dense();
  const Eigen::MatrixXd slack = (C.colwise() - result.f).rowwise() - result.g.transpose();
  const auto usable = [](const Eigen::MatrixXd& x) {
    return (x.array().abs() < 1e200).select(x.cwiseAbs(), 0).maxCoeff();
  };
  const double rounding = 1e-11 * (usable(C) + usable(result.f));
  const auto wanted = [](const Eigen::VectorXd& weights, const Eigen::VectorXd& potentials, double rho) {
    return Eigen::VectorXd((weights.array() > 0).select(weights.array() * (-potentials / rho).array().exp(), 0));
  };
  CHECK(result.report.converged());
  CHECK(plan.minCoeff() >= 0);
  CHECK(result.plan.entries().size() < a.size() + b.size());
  CHECK(slack.minCoeff() >= -rounding);
  CHECK(ot::test::plan_cost(slack, plan) <= rounding * plan.sum());
  if (plan.sum() > 0) {
    CHECK(ot::test::marginal_error(plan, wanted(a, result.f, rule.rho_a), wanted(b, result.g, rule.rho_b)) < 1e-7);
  }
  double objective = ot::test::plan_cost(C, plan);
  CHECK_THAT(result.cost, WithinAbs(objective, rounding * plan.sum()));
  double size = 0;
  const auto penalise = [&](const Eigen::VectorXd& masses, const Eigen::VectorXd& weights, double rho) {
    if (rho == ot::infinity) return;
    objective += rho * ot::test::relative_entropy(masses, weights);
    size += rho * (weights.sum() + masses.sum());
  };
  penalise(plan.rowwise().sum(), a, rule.rho_a);
  penalise(plan.colwise().sum().transpose(), b, rule.rho_b);
  CHECK_THAT(result.objective, WithinAbs(objective, rounding * plan.sum() + 1e-13 * size));
}

}  // namespace

TEST_CASE("KL marginals between two atoms have a closed form") {
  const auto result = ot::solve(matrix_problem(Eigen::MatrixXd::Constant(1, 1, 3), Eigen::VectorXd::Constant(1, 2),
                                               Eigen::VectorXd::Constant(1, 8), ot::KL{1.5}));
  const double mass = 4 * std::exp(-1.0);
  CHECK_THAT(result.plan.dense()(0, 0), WithinRel(mass, 1e-14));
  CHECK_THAT(result.objective, WithinRel(1.5 * (10 - 2 * mass), 1e-14));
}

TEST_CASE("UnbalancedSimplex is optimal for any rho, with ties, zeros and forbidden pairs") {
  ot::test::Generator random(1);
  for (int trial = 0; trial < 360; ++trial) {
    const Eigen::Index n = random.integer(1, trial % 4 == 0 ? 130 : 25);
    const Eigen::Index m = trial % 7 == 0 ? n : random.integer(1, trial % 4 == 0 ? 130 : 25);
    Eigen::MatrixXd C = trial % 3 == 0   ? random.lattice(n, m, 4)
                        : trial % 3 == 1 ? random.uniform(n, m)
                                         : ot::test::squared_distances(random.normal(n, 2), random.normal(m, 2));
    Eigen::VectorXd a =
        trial % 7 < 2 ? Eigen::VectorXd::Ones(n) : Eigen::VectorXd(random.weights(n).array().pow(trial % 9));
    const Eigen::VectorXd b = trial % 7 < 2 ? Eigen::VectorXd::Ones(m) : random.weights(m);
    const double rho = std::pow(10.0, static_cast<double>(random.integer(-4, 7)));
    ot::KL rule{rho, rho * static_cast<double>(random.integer(1, 3))};
    if (trial % 5 == 0) {
      C = (random.uniform(n, m).array() < 0.7).select(ot::infinity, C);
    } else if (trial % 5 == 1) {
      (trial % 2 == 0 ? rule.rho_a : rule.rho_b) = ot::infinity;
    } else if (trial % 5 == 2 && n > 1) {
      a[0] = 0;
      C.array() -= std::min(rho, 1.0);
    }
    CAPTURE(trial, n, m, rule.rho_a, rule.rho_b);
    check_kl_optimal(ot::solve(matrix_problem(C, a, b, rule)), C, a, b, rule);
  }
}

TEST_CASE("UnbalancedSimplex on clouds, warm, cut short and infeasible") {
  auto clouds = ot::test::mixtures(400, 350, 2, 2);
  const ot::KL rule{GENERATE(0.01, 1.0, 1e4)};
  const auto problem = ot::test::cloud_problem(clouds, rule);
  const auto result = ot::solve(problem);
  Eigen::MatrixXd C = ot::test::squared_distances(clouds.x, clouds.y);
  check_kl_optimal(result, C, clouds.a, clouds.b, rule);
  CHECK(ot::solve(problem, ot::UnbalancedSimplex{}, result).report.iterations <= 2);

  const auto early = ot::solve(problem, ot::UnbalancedSimplex{.budget = {.iterations = 0}});
  CHECK(early.report.status == ot::Status::budget_spent);
  CHECK(early.objective * (1 - early.report.gap) <= result.objective);
  CHECK(result.objective <= early.objective);

  const ot::KL exact{ot::infinity};
  check_kl_optimal(ot::solve(ot::test::cloud_problem(clouds, exact)), C, clouds.a, clouds.b, exact);
  C.row(3).setConstant(ot::infinity);
  CHECK_THROWS_AS(ot::solve(matrix_problem(C, clouds.a, clouds.b, ot::KL{ot::infinity, 1})), ot::Infeasible);
}
