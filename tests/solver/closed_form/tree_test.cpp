#include <ot/cost/tree_builder.hpp>
#include <ot/measure/histogram.hpp>
#include <ot/solver/closed_form/tree_flow.hpp>

#include "support/catch.hpp"
#include "support/generators.hpp"
#include "support/optimality.hpp"

using Eigen::MatrixXd;
using Eigen::VectorXd;
using Eigen::VectorXi;
using ot::Index;

namespace {

/// Bushes, paths and stars; with whole or zero lengths, and numbered at random in every other kind.
ot::Tree awkward_tree(ot::test::Generator& random, Index size, int kind) {
  std::vector<Index> label = random.permutation(size);
  if (kind % 2 == 0) std::ranges::sort(label);
  const auto at = [&](Index k) { return label[static_cast<std::size_t>(k)]; };
  Eigen::VectorX<Index> parents = Eigen::VectorX<Index>::Constant(size, -1);
  for (Index k = 1; k < size; ++k) {
    parents[at(k)] = at(kind % 5 == 0 ? k - 1 : kind % 5 == 1 ? 0 : random.integer(0, k - 1));
  }
  return {parents, kind % 3 == 0 ? 0.1 * random.lattice(size, 1, 4) : random.uniform(size, 1)};
}

/// All path lengths, by Floyd and Warshall.
MatrixXd path_lengths(const ot::Tree& tree) {
  MatrixXd D = MatrixXd::Constant(tree.size(), tree.size(), ot::infinity);
  D.diagonal().setZero();
  for (Index v = 0; v < tree.size(); ++v) {
    if (v != tree.root()) D(v, tree.parent(v)) = D(tree.parent(v), v) = tree.length(v);
  }
  for (Index k = 0; k < tree.size(); ++k) {
    for (Index j = 0; j < tree.size(); ++j) D.col(j) = D.col(j).cwiseMin((D.col(k).array() + D(k, j)).matrix());
  }
  return D;
}

struct TreeInstance {
  ot::TreeCost cost;
  MatrixXd C;
  VectorXd a;
  VectorXd b;
};

TreeInstance tree_instance(ot::test::Generator& random, int kind) {
  const ot::Tree tree = awkward_tree(random, random.integer(1, 30), kind);
  const auto weights = [&](Index size) {
    VectorXd values = kind % 7 < 3 ? random.lattice(size, 1, 2) : random.uniform(size, 1);
    values[0] += 1;
    return values;
  };
  if (kind % 4 < 2) return {ot::TreeCost{tree}, path_lengths(tree), weights(tree.size()), weights(tree.size())};
  const VectorXi sources = random.lattice(random.integer(1, 25), 1, static_cast<int>(tree.size() - 1)).cast<int>();
  const VectorXi targets = random.lattice(random.integer(1, 25), 1, static_cast<int>(tree.size() - 1)).cast<int>();
  return {
      {tree, sources, targets}, path_lengths(tree)(sources, targets), weights(sources.size()), weights(targets.size())};
}

}  // namespace

TEST_CASE("TreeFlow returns a certified optimum") {
  ot::test::Generator random(1);
  for (int trial = 0; trial < 840; ++trial) {
    CAPTURE(trial);
    const TreeInstance instance = tree_instance(random, trial);
    const ot::Problem problem{ot::Histogram{instance.a}.normalized(), ot::Histogram{instance.b}.normalized(),
                              instance.cost};
    const auto result = ot::solve(problem, ot::TreeFlow{});
    REQUIRE(ot::test::optimality_error(instance.C, problem.mu.weights(), problem.nu.weights(), result) < 1e-13);
    REQUIRE(ot::tree_wasserstein(problem.mu, problem.nu, problem.cost) == result.cost);
    const auto bound = problem.bound_cost();
    REQUIRE((MatrixXd::NullaryExpr(bound.rows(), bound.cols(), bound) - instance.C).norm() < 1e-12);
  }
}

TEST_CASE("unbalanced transport on a tree closes its duality gap") {
  ot::test::Generator random(2);
  for (int trial = 0; trial < 2500; ++trial) {
    const auto [cost, C, a, b] = tree_instance(random, trial);
    const double rho =
        std::array{0.01, 0.1, 0.15, 0.3, 0.5, 1.0, 1.7, 4.0, 50.0, 1e9, 0.2}[static_cast<std::size_t>(trial % 11)];
    CAPTURE(trial, rho);
    const auto result = ot::solve(ot::Problem{ot::Histogram{a}, ot::Histogram{b}, cost, ot::TV{rho}}, ot::TreeFlow{});
    const MatrixXd P = result.plan.dense();
    const double moving = C.cwiseProduct(P).sum();
    const double primal =
        moving + rho * ((P.rowwise().sum() - a).lpNorm<1>() + (P.colwise().sum().transpose() - b).lpNorm<1>());
    const double margin = 1e-12 * (1 + rho);
    REQUIRE(P.minCoeff() >= 0);
    REQUIRE_THAT(result.cost, WithinAbs(moving, 1e-11));
    REQUIRE_THAT(result.objective, WithinAbs(primal, margin));
    REQUIRE_THAT(a.dot(result.f) + b.dot(result.g), WithinAbs(primal, margin));
    REQUIRE(std::max(result.f.maxCoeff(), result.g.maxCoeff()) <= rho + margin);
    REQUIRE(((C.colwise() - result.f).rowwise() - result.g.transpose()).minCoeff() >= -margin);
  }
}

TEST_CASE("long paths and wide stars need no deep recursion") {
  constexpr int size = 100'000;
  ot::test::Generator random(3);
  VectorXi star = VectorXi::Zero(size);
  star[0] = -1;
  for (const VectorXi& parents : {star, VectorXi(VectorXi::LinSpaced(size, -1, size - 2))}) {
    const ot::TreeCost cost{ot::Tree{parents, VectorXd::Ones(size)}};
    const ot::Histogram mu{random.weights(size)};
    const ot::Histogram nu{random.weights(size)};
    const auto result = ot::solve(ot::Problem{mu, nu, cost, ot::TV{1e6}}, ot::TreeFlow{});
    CHECK_THAT(result.cost, WithinRel(ot::tree_wasserstein(mu, nu, cost), 1e-9));
    CHECK(ot::solve(ot::Problem{mu, nu, cost, ot::TV{30}}, ot::TreeFlow{}).report.gap < 1e-9);
  }
}

TEST_CASE("rounding does not cross a long edge") {
  const ot::TreeCost cost{ot::Tree{Eigen::Vector4i{-1, 0, 1, 1}, Eigen::Vector4d{0, 1e15, 1, 1}}};
  const ot::Histogram mu{Eigen::Vector4d{0.7, 0, 0.1, 0.2}};
  const ot::Histogram nu{Eigen::Vector4d{0.7, 0.3, 0, 0}};
  CHECK_THAT(ot::tree_wasserstein(mu, nu, cost), WithinRel(0.3, 1e-14));
  CHECK_THAT(ot::solve(ot::Problem{mu, nu, cost, ot::TV{5}}, ot::TreeFlow{}).objective, WithinRel(0.3, 1e-12));
}

TEST_CASE("built trees separate distinct points and never shorten a distance") {
  ot::test::Generator random(4);
  const auto check = [&](auto builder) {
    for (const Index d : {1, 2, 3, 20}) {
      const MatrixXd points = d < 3 ? random.lattice(60, d, 5) : random.normal(60, d);
      const ot::PointTree built = ot::build_tree(points, builder, d);
      const Eigen::ArrayXXd paths = path_lengths(built.tree)(built.nodes, built.nodes);
      const Eigen::ArrayXXd lines = ot::test::squared_distances(points, points).cwiseSqrt();
      CHECK((paths >= lines - 1e-12).all());
      CHECK(((paths == 0) == (lines == 0)).all());
      CHECK(paths.mean() < 3 * lines.mean());
    }
  };
  check(ot::ClusterTree{});
  check(ot::ClusterTree{.branches = 2, .depth = 1});
  check(ot::Quadtree{});
}

TEST_CASE("bad trees are refused") {
  const Eigen::Vector3d ones = Eigen::Vector3d::Ones();
  CHECK_ERROR(ot::InvalidInput, "one root", ot::Tree{Eigen::Vector3i{-1, -1, 0}, ones});
  CHECK_ERROR(ot::InvalidInput, "needs a root", ot::Tree{Eigen::Vector3i{0, 0, 1}, ones});
  CHECK_ERROR(ot::InvalidInput, "cycle", ot::Tree{Eigen::Vector3i{-1, 2, 1}, ones});
  CHECK_ERROR(ot::InvalidInput, "parents[2] is 3", ot::Tree{Eigen::Vector3i{-1, 0, 3}, ones});
  CHECK_ERROR(ot::InvalidInput, "lengths[1] is -1", ot::Tree{Eigen::Vector3i{-1, 0, 0}, -ones});
  CHECK_ERROR(ot::InvalidInput, "size 2", ot::Tree{Eigen::Vector3i{-1, 0, 0}, ones.head(2)});
  const ot::Tree tree{Eigen::Vector3i{-1, 0, 0}, ones};
  const ot::Histogram three{ones};
  CHECK_ERROR(ot::InvalidInput, "target_nodes[0]", ot::TreeCost{tree, VectorXi::Zero(1), VectorXi::Constant(1, -1)});
  CHECK_ERROR(ot::InvalidInput, "sizes 3 and 1",
              ot::tree_wasserstein(three, ot::Histogram{VectorXd::Constant(1, 3)}, ot::TreeCost{tree}));
  CHECK_ERROR(ot::InvalidInput, "mass", ot::tree_wasserstein(three, three.normalized(), ot::TreeCost{tree}));
}
