#include <ot/cost/geodesic.hpp>
#include <ot/cost/sparse_cost.hpp>
#include <ot/solve.hpp>

#include "common.hpp"
#include "support/data.hpp"
#include "support/hard_cases.hpp"

namespace ot::test {
namespace {

/// The reported cost is the four-index sum, and no vertex lies downhill by more than `gap` of it.
template <class Result, class Rule = Balanced>
void check_stationary(const Spaces& spaces, const Result& result, double gap, const Rule& rule = {},
                      Loss loss = square_loss) {
  const Eigen::MatrixXd P = result.plan.dense();
  const Eigen::MatrixXd G = spaces.gradient(P, loss);
  CHECK(result.report.converged());
  CHECK(P.minCoeff() >= 0);
  CHECK_THAT(result.cost, WithinRel(spaces.cost(P, loss), 1e-9));
  double lowest = 0;
  if constexpr (std::same_as<Rule, SemiRelaxed>) {
    CHECK(P.rowwise().sum().isApprox(spaces.a, 1e-11));
    lowest = G.rowwise().minCoeff().dot(spaces.a);
  } else {
    lowest = solve(Problem{Histogram{spaces.a}, Histogram{spaces.b}, DenseCost{G}, rule}, NetworkSimplex{}).cost;
    if constexpr (std::same_as<Rule, Partial>) {
      CHECK_THAT(P.sum(), WithinRel(rule.mass, 1e-11));
      CHECK((P.rowwise().sum() - spaces.a).maxCoeff() < 1e-12);
      CHECK((P.colwise().sum().transpose() - spaces.b).maxCoeff() < 1e-12);
    } else {
      CHECK(spaces.marginal_error(P) < 1e-11);
    }
  }
  CHECK((P.array() > 0).select(G.cwiseProduct(P), 0).sum() - lowest <= gap * result.cost);
}

Eigen::MatrixXd shuffled_matrix(const Eigen::MatrixXd& A, const std::vector<Index>& order) {
  return Eigen::MatrixXd::NullaryExpr(A.rows(), A.cols(),
                                      [&](Index i, Index k) { return A(*(order.begin() + i), *(order.begin() + k)); });
}

}  // namespace

TEST_CASE("the hard Gromov-Wasserstein cases pass by default") {
  for (const HardCase& hard : hard_cases("gromov")) {
    const GromovProblem problem{PointCloud{hard.matrix("X"), hard.vector("a")}, Euclidean{},
                                PointCloud{hard.matrix("Y"), hard.vector("b")}, Euclidean{}};
    const double cost = solve(problem).cost;
    CHECK_THAT(cost, WithinAbs(hard.cost, hard.margin()));
    CHECK(cost >= 0);
  }
}

TEST_CASE("tiny problems reach the best permutation") {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Spaces distances = Spaces::of(mixtures(6, 6, 2, seed));
    const Spaces spaces = uniform_spaces(distances.A.cwiseSqrt(), distances.B.cwiseSqrt());
    std::vector<Index> order{0, 1, 2, 3, 4, 5};
    double best = infinity;
    do {
      best = std::min(best, (spaces.A - shuffled_matrix(spaces.B, order)).squaredNorm() / 36);
    } while (std::ranges::next_permutation(order).found);
    CHECK_THAT(solve(spaces.problem()).cost, WithinRel(best, 1e-12));
  }
}

TEST_CASE("plans on asymmetric matrices are stationary under every loss and rule") {
  for (const auto& [n, m] : {std::pair{1, 5}, {7, 4}, {12, 15}, {35, 110}}) {
    for (const double alpha : {0.0, 0.6, 1.0}) {
      CAPTURE(n, m, alpha);
      Spaces spaces = Spaces::arbitrary(n, m, 3, alpha);
      spaces.b[0] += std::exchange(spaces.b[1], 0);
      const FrankWolfe tight{.tolerance = 1e-11};
      check_stationary(spaces, solve(spaces.problem(), tight), 1e-4);
      check_stationary(spaces, solve(spaces.problem(KLLoss{}), tight), 1e-4, Balanced{}, kl_loss);
      check_stationary(spaces, solve(spaces.problem(Partial{0.7})), 1e-2, Partial{0.7});
      check_stationary(spaces, solve(spaces.problem(SemiRelaxed{})), 1e-2, SemiRelaxed{});
    }
  }
}

TEST_CASE("plans on clouds are stationary for the matrices that the clouds stand for") {
  CloudPair clouds = mixtures(130, 105, 2, 5);
  clouds.a[0] += std::exchange(clouds.a[1], 0);
  const Fused fused{SqEuclidean{}, 0.7};
  check_stationary(Spaces::of(clouds, 0.7), solve(cloud_problem(clouds, fused)), 1e-6);
  clouds.y = Generator{1}.mixture(105, 4, 3).array() + 1e3;
  const Spaces spaces = Spaces::of(clouds);
  check_stationary(spaces, solve(cloud_problem(clouds)), 1e-6);
  check_stationary(spaces, solve(cloud_problem(clouds, Partial{0.5})), 1e-2, Partial{0.5});
  check_stationary(spaces, solve(cloud_problem(clouds, SemiRelaxed{})), 1e-2, SemiRelaxed{});
  clouds.y.setOnes();
  check_stationary(Spaces::of(clouds), solve(cloud_problem(clouds)), 1e-6);
}

TEST_CASE("a convex problem ends at the product coupling") {
  const Spaces spaces = uniform_spaces(Eigen::MatrixXd::Identity(5, 5), -Eigen::MatrixXd::Identity(4, 4));
  const auto result = solve(spaces.problem());
  check_stationary(spaces, result, 1e-9);
  CHECK(result.plan.dense().isApproxToConstant(0.05, 1e-9));
}

TEST_CASE("a noisy isometric copy is matched point for point, in any units") {
  Generator random{2};
  const auto order = random.permutation(700);
  CloudPair clouds = isometric_pair(random.mixture(700, 3, 5), order);
  CHECK(solve(cloud_problem(clouds)).cost < 1e-14);
  clouds.y += 1e-5 * random.normal(700, 4);
  for (const double unit : {1.0, 1e-9, 1e9}) {
    const auto result = solve(cloud_problem({unit * clouds.x, unit * clouds.y, clouds.a, clouds.b}));
    CHECK(std::ranges::all_of(result.plan.entries(),
                              [&](const Flow& flow) { return *(order.begin() + flow.col) == flow.row; }));
  }
}

TEST_CASE("a sparse graph is matched to a shuffled copy with a few edges changed") {
  Generator random{4};
  Eigen::MatrixXd A = (random.uniform(120, 120).array() < 0.06).cast<double>();
  Eigen::MatrixXd B = shuffled_matrix(A, random.permutation(120));
  for (Index k = 0; k < 3; ++k) B(k, k + 9) = 1 - B(k, k + 9);
  const auto weights = Histogram<double>::uniform(120);
  const auto result = solve(GromovProblem{weights, SparseCost{A.sparseView()}, weights, SparseCost{B.sparseView()}});
  CHECK_THAT(result.cost, WithinRel(3.0 / (120 * 120), 1e-9));
}

TEST_CASE("forbidden pairs get no mass") {
  for (const Index n : {8, 100}) {
    Spaces spaces = Spaces::arbitrary(n, n, 6, 0.5);
    spaces.M.diagonal().setConstant(infinity);
    const auto result = solve(spaces.problem());
    CHECK(result.plan.dense().diagonal().isZero(0));
    check_stationary(spaces, result, 1e-2);
    spaces.M.row(2).setConstant(infinity);
    CHECK_THROWS_AS(solve(spaces.problem()), Infeasible);
    CHECK_THROWS_AS(solve(spaces.problem(SemiRelaxed{})), Infeasible);
  }
}

TEST_CASE("MUTAG graphs are at the same distance in both orders, and at none from themselves") {
  if (!has_data("mutag")) return;
  const Eigen::VectorXi offsets = load_data("mutag/node_offsets").values.cast<int>();
  const Eigen::VectorXd labels = load_data("mutag/node_labels").values;
  const Eigen::MatrixXi edges = load_data("mutag/edges").matrix().cast<int>();
  Eigen::SparseMatrix<double> bonds(labels.size(), labels.size());
  for (const auto& edge : edges.rowwise()) bonds.coeffRef(edge[0], edge[1]) = 1;
  const auto pair = [&](Index p, Index q) {
    const auto size = [&](Index k) { return offsets[k + 1] - offsets[k]; };
    const auto paths = [&](Index k) -> Eigen::MatrixXd {
      return ShortestPath{bonds.block(offsets[k], offsets[k], size(k), size(k))}.matrix();
    };
    Spaces spaces = uniform_spaces(paths(p), paths(q));
    spaces.M = Eigen::MatrixXd::NullaryExpr(size(p), size(q), [&](Index i, Index j) {
      return labels[offsets[p] + i] == labels[offsets[q] + j] ? 0.0 : 1.0;
    });
    spaces.alpha = 0.5;
    return spaces;
  };
  Generator random{0};
  int recognised = 0;
  for (Index p = 0; p < 188; ++p) {
    const Spaces self = pair(p, p);
    CHECK(solve(self.problem()).cost == 0);
    const Spaces shuffled = uniform_spaces(self.A, shuffled_matrix(self.A, random.permutation(self.A.rows())));
    recognised += static_cast<int>(solve(shuffled.problem()).cost == 0);
    for (Index q = p % 16; q < p; q += 16) {
      const Spaces spaces = pair(p, q);
      CHECK(solve(spaces.problem()).cost == solve(spaces.mirrored().problem()).cost);
    }
  }
  CHECK(recognised == 188);
}

TEST_CASE("FrankWolfe keeps to budgets, and starts warm") {
  const Spaces spaces = Spaces::of(mixtures(40, 30, 3, 7));
  const auto cut = solve(spaces.problem(), FrankWolfe{.starts = 1, .budget = {.iterations = 1}});
  CHECK(cut.report.status == Status::budget_spent);
  CHECK(spaces.marginal_error(cut.plan.dense()) < 1e-12);
  CHECK_THAT(cut.cost, WithinRel(spaces.cost(cut.plan.dense()), 1e-9));
  CHECK_THROWS_AS(solve(spaces.problem(), FrankWolfe{.starts = 1, .max_iterations = 1}), NotConverged);
  const auto resumed = solve(spaces.problem(), FrankWolfe{}, cut);
  CHECK(resumed.cost < cut.cost);
  check_stationary(spaces, resumed, 1e-6);
  CHECK(solve(spaces.problem(), FrankWolfe{}, resumed.plan).report.iterations == 1);
  CHECK_ERROR(InvalidInput, "same sizes", solve(spaces.mirrored().problem(), FrankWolfe{}, cut));
}

TEST_CASE("a bad GromovProblem is refused") {
  const auto with = [](const auto& change) {
    Spaces spaces = Spaces::arbitrary(4, 5, 8, 0.5);
    change(spaces);
    return spaces;
  };
  CHECK_ERROR(InvalidInput, "cost_y(1, 2) is inf", solve(with([](Spaces& s) { s.B(1, 2) = infinity; }).problem()));
  CHECK_ERROR(InvalidInput, "negative", solve(with([](Spaces& s) { s.A(0, 1) = -1; }).problem(KLLoss{})));
  CHECK_ERROR(InvalidInput, "total mass", solve(with([](Spaces& s) { s.a *= 2; }).problem()));
  CHECK_ERROR(InvalidInput, "shape", solve(with([](Spaces& s) { s.A = s.B; }).problem()));
  CHECK_ERROR(InvalidInput, "rescale", solve(with([](Spaces& s) { s.A *= 1e200; }).problem()));
  CHECK_ERROR(InvalidInput, "alpha", with([](Spaces& s) { s.alpha = 2; }).problem());
  const PointCloud large{Eigen::MatrixXd::Zero(100'000, 1)};
  CHECK_ERROR(InvalidInput, "QuantizedGromov", solve(GromovProblem{large, Euclidean{}, large, Euclidean{}}));
}

}  // namespace ot::test
