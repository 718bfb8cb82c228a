// Exact transport against answers from elsewhere: the hard cases, enumeration, sorting, and published data.
#include <ot/solver/exact/workspace.hpp>

#include "common.hpp"
#include "support/data.hpp"
#include "support/hard_cases.hpp"

namespace ot::test {
namespace {

double solve_hard_case(const HardCase& hard) {
  const VectorXd a = hard.vector("a");
  const VectorXd b = hard.vector("b");
  if (hard.has("mass")) return solve(matrix_problem(hard.matrix("C"), a, b, Partial{hard.number("mass")})).cost;
  if (hard.scalar == "float") {
    return solve(Problem{Histogram{a.cast<float>()}, Histogram{b.cast<float>()},
                         DenseCost{hard.matrix("C").cast<float>()}})
        .cost;
  }
  if (hard.has("C")) return solve(matrix_problem(hard.matrix("C"), a, b)).cost;
  const CloudPair clouds{hard.matrix("X"), hard.matrix("Y"), a, b};
  return hard.cost_name == "euclidean" ? solve(cloud_problem(clouds, Euclidean{})).cost
                                       : solve(cloud_problem(clouds)).cost;
}

}  // namespace

TEST_CASE("the exact and partial hard cases pass at default settings") {
  for (const char* solver : {"exact", "partial"}) {
    for (const HardCase& hard : hard_cases(solver)) {
      CAPTURE(hard.name);
      if (hard.error.empty()) {
        CHECK_THAT(solve_hard_case(hard), WithinAbs(hard.cost, hard.margin()));
      } else if (hard.error == "infeasible") {
        CHECK_ERROR(Infeasible, hard.error, solve_hard_case(hard));
      } else {
        CHECK_ERROR(InvalidInput, hard.error, solve_hard_case(hard));
      }
    }
  }
}

TEST_CASE("an assignment is the best of all permutations") {
  Generator random(1);
  for (int trial = 0; trial < 120; ++trial) {
    const Index n = random.integer(1, 6);
    const MatrixXd C = trial % 2 == 0 ? random.normal(n, n) : random.lattice(n, n, 2);
    const auto cost_of = [&](const Eigen::VectorXi& targets) {
      return MatrixXd(C(Eigen::indexing::all, targets)).trace();
    };
    Eigen::VectorXi order = Eigen::VectorXi::LinSpaced(n, 0, static_cast<int>(n) - 1);
    double best = cost_of(order);
    while (std::next_permutation(order.begin(), order.end())) best = std::min(best, cost_of(order));
    Eigen::VectorXi found = solve(matrix_problem(C, equal_weights(n), equal_weights(n))).plan.assignment();
    CHECK_THAT(cost_of(found), WithinAbs(best, 1e-13));
    std::sort(found.begin(), found.end());
    CHECK(found == order);
  }
}

TEST_CASE("large assignments are permutations, with duplicates too") {
  Generator random(2);
  for (const MatrixXd& X : {random.normal(900, 2), random.lattice(900, 2, 20)}) {
    const MatrixXd Y = random.lattice(900, 2, 25);
    const auto result = solve(Problem{PointCloud{X}, PointCloud{Y}});
    check_optimal(squared_distances(X, Y), equal_weights(900), equal_weights(900), result);
    Eigen::VectorXi targets = result.plan.assignment();
    std::sort(targets.begin(), targets.end());
    CHECK(targets == Eigen::VectorXi::LinSpaced(900, 0, 899));
  }
  CHECK_ERROR(InvalidInput, "splits", solve(cloud_problem(mixtures(3, 7, 2, 1))).plan.assignment());
}

TEST_CASE("points on a line are matched in sorted order") {
  Generator random(3);
  for (const Index n : {1, 50, 2000}) {
    VectorXd x = random.normal(n, 1);
    VectorXd y = random.uniform(n, 1);
    const Eigen::RowVector2d direction(0.6, 0.8);
    const PointCloud mu{x * direction};
    const PointCloud nu{y * direction};
    std::sort(x.begin(), x.end());
    std::sort(y.begin(), y.end());
    CHECK_THAT(solve(Problem{mu, nu}).cost, WithinRel((x - y).array().square().mean(), 1e-12));
    CHECK_THAT(solve(Problem{mu, nu, Euclidean{}}).cost, WithinRel((x - y).array().abs().mean(), 1e-11));
  }
}

TEST_CASE("the pbmc and digits costs match their references", "[slow]") {
  if (!has_data("pbmc") || !has_data("digits")) return;
  const MatrixXd cells = load_data("pbmc/pcs").matrix();
  const MatrixXd donors = load_data("pbmc/donor").matrix();
  const auto donor = [&](double number) {
    std::vector<Index> rows;
    for (Index i = 0; i < donors.size(); ++i) {
      if (donors(i) == number) rows.push_back(i);
    }
    return PointCloud{cells(rows, Eigen::indexing::all)};
  };
  CHECK_THAT(solve(Problem{donor(1), donor(2)}).cost, WithinRel(109.905518603, 1e-10));
  const Problem digits{PointCloud{load_data("digits/usps_x").matrix()},
                       PointCloud{load_data("digits/mnist_x").matrix()}};
  CHECK_THAT(solve(digits).cost, WithinRel(25.8203329169, 1e-10));
}

TEST_CASE("the published DOTmark costs are matched", "[slow]") {
  if (!has_data("dotmark")) return;
  const MatrixXd published = load_data("dotmark/published_costs").matrix();
  for (Index k = 0; k < published.rows(); ++k) {
    const auto field = [&](Index column) { return static_cast<Index>(published(k, column)); };
    CAPTURE(published.row(k));
    const auto images = load_data("dotmark/images" + std::to_string(field(0)))[field(1)];
    const Problem problem{Grid{images[field(2)].matrix()}, Grid{images[field(3)].matrix()}};
    CHECK_THAT(solve(problem).cost, WithinRel(published(k, 4), 1e-12));
  }
}

TEST_CASE("the SICK word mover's distances are matched", "[slow]") {
  if (!has_data("sick")) return;
  const MatrixXd vectors = load_data("sick/vectors").matrix();
  const Eigen::VectorXi tokens = load_data("sick/tokens").matrix().reshaped().cast<int>();
  const Eigen::VectorXi offsets = load_data("sick/offsets").matrix().reshaped().cast<int>();
  const MatrixXd reference = load_data("sick/ref_wmd").matrix();
  const auto sentence = [&](Index s) {
    return PointCloud{vectors(tokens.segment(offsets[s], offsets[s + 1] - offsets[s]), Eigen::indexing::all)};
  };
  Workspace<double> workspace;
  double worst = 0;
  for (Index k = 0; k < reference.size(); ++k) {
    const double distance = workspace.solve(Problem{sentence(2 * k), sentence(2 * k + 1), Euclidean{}}).cost;
    worst = std::max(worst, std::abs(distance - reference(k)));
  }
  CHECK(worst < 1e-6);
}

}  // namespace ot::test
