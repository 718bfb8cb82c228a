// Bound costs and every kind of pricing, against matrices formed directly.
#include <ot/cost/dense_cost.hpp>
#include <ot/cost/pricing/make_pricing.hpp>
#include <ot/measure/histogram.hpp>
#include <ot/measure/point_cloud.hpp>
#include <set>

#include "support/catch.hpp"
#include "support/generators.hpp"
#include "support/min_cost_flow.hpp"

namespace ot::test {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

void check_lists(detail::Pricing& pricing, const MatrixXd& C, const VectorXd& f, const VectorXd& g, Index most) {
  std::vector<std::vector<double>> found(static_cast<std::size_t>(C.rows()));
  std::set<std::pair<int, int>> distinct;
  const double slack = 1e-12 * (C.array() < infinity).select(C.cwiseAbs(), 0).maxCoeff();
  Index wrong = 0;
  for (const detail::Pair& pair : pricing.below(f, g, most)) {
    wrong +=
        std::abs(pair.cost - C(pair.row, pair.col)) <= slack && distinct.emplace(pair.row, pair.col).second ? 0 : 1;
    found[static_cast<std::size_t>(pair.row)].push_back(C(pair.row, pair.col) - g[pair.col]);
  }
  Index i = 0;
  for (std::vector<double>& values : found) {
    VectorXd expected = C.row(i).transpose() - g;
    std::sort(expected.begin(), expected.end());
    if (most == detail::Pricing::all) std::ranges::sort(values);
    const Index count = std::min((expected.array() < f[i++]).count(), most == detail::Pricing::all ? C.cols() : most);
    wrong += std::ssize(values) == count &&
                     ((VectorXd::Map(values.data(), count) - expected.head(count)).array().abs() <= slack).all()
                 ? 0
                 : 1;
  }
  CHECK(wrong == 0);
}

template <BoundCost Cost>
void check_bound_cost(const Cost& cost, const MatrixXd& C, Generator& random) {
  const auto agree = [](const auto& x, const auto& y) {
    return (x.array() == y.array() || (x - y).array().abs() <= 1e-13 * y.array().abs()).all();
  };
  const Range rows{C.rows() / 3, C.rows()};
  const Range cols{C.cols() / 4, C.cols()};
  RowMatrix<double> tile = RowMatrix<double>::Constant(rows.size(), cols.size() + 1, -7);
  cost.tile(rows, cols, tile.data(), tile.cols());
  CHECK(agree(tile.leftCols(cols.size()), C.bottomRightCorner(rows.size(), cols.size())));
  CHECK((tile.rightCols(1).array() == -7).all());
  MatrixXd turned(C.rows(), C.cols());
  cost.transposed().tile({0, C.cols()}, {0, C.rows()}, turned.data(), C.rows());
  CHECK(agree(turned, C));

  const auto pricing = detail::make_pricing(cost);
  const MatrixXd finite = (C.array() < infinity).select(C, 0);
  const double scale = finite.maxCoeff() - finite.minCoeff() + 1e-3;
  // Smooth potentials, rough ones, and ones that leave columns out.
  VectorXd g = finite.row(0).transpose() / 2;
  for (int kind = 0; kind < 3; ++kind) {
    if (kind == 1) g += scale * random.uniform(C.cols(), 1);
    if (kind == 2) g = (random.uniform(C.cols(), 1).array() < 0.3).select(-infinity, g);
    VectorXd f = (C.rowwise() - g.transpose()).rowwise().minCoeff() +
                 scale * (random.uniform(C.rows(), 1).array() - 0.3).matrix() / 10;
    f[0] = -infinity;
    for (const Index most : {detail::Pricing::all, Index{1}, Index{5}}) check_lists(*pricing, C, f, g, most);
    check_lists(*pricing, C, detail::no_threshold(C.rows()), g, 16);
  }
}

}  // namespace

TEST_CASE("metrics give the right tiles and prices at every tail length") {
  Generator random(1);
  for (Index size = 1; size <= 40; ++size) {
    const Index dimension = size % 4 == 0 ? size : size % 4;
    const Index rows = size == 38 ? 150 : 41 - size;
    CAPTURE(size, dimension);
    const MatrixXd X = random.normal(rows, dimension).array() + 1e3;
    const MatrixXd Y = (size % 5 == 0 ? 100 : 1) * random.normal(size * (size > 30 ? 9 : 1), dimension).array() + 1e3;
    const auto check = [&](const auto& metric, const MatrixXd& C) {
      check_bound_cost(bind_cost(metric, PointCloud{X}, PointCloud{Y}), C, random);
    };
    const MatrixXd squared = squared_distances(X, Y);
    const auto taxicab = [](const auto& x, const auto& y) { return (x - y).cwiseAbs().sum(); };
    const double power = size % 2 == 0 ? 0.6 : 2.5;
    check(SqEuclidean{}, squared);
    check(EuclideanPower{1}, squared.cwiseSqrt());
    check(EuclideanPower{power}, squared.array().pow(power / 2));
    check(Manhattan{}, cost_matrix(X, Y, taxicab));
    check(taxicab, cost_matrix(X, Y, taxicab));
  }
}

TEST_CASE("a kd-tree prices five dimensions") {
  Generator random(2);
  const CloudPair clouds = mixtures(20, 4200, 5, 2);
  check_bound_cost(bind_cost(SqEuclidean{}, PointCloud{clouds.x}, PointCloud{clouds.y}),
                   squared_distances(clouds.x, clouds.y), random);
}

TEST_CASE("grids are priced one axis at a time") {
  Generator random(3);
  const Grid mu{VectorXd::Ones(4 * 7 * 3), {Axis{4, 0.5}, Axis{7}, Axis{3, 2, -1}}};
  const Grid nu{VectorXd::Ones(6 * 2 * 9), {Axis{6, 0.3, 1}, Axis{2, 3}, Axis{9, 0.4}}};
  const auto taxicab = [](const auto& x, const auto& y) { return (x - y).cwiseAbs().sum(); };
  check_bound_cost(bind_cost(SqEuclidean{}, mu, nu), squared_distances(mu.points(), nu.points()), random);
  check_bound_cost(bind_cost(Manhattan{}, mu, nu), cost_matrix(mu.points(), nu.points(), taxicab), random);
}

TEST_CASE("matrices, lists, caps and a user's cost give the right tiles and prices") {
  Generator random(4);
  struct Lookup {
    MatrixXd values;
    [[nodiscard]] auto bind(const Histogram<double>& /*mu*/, const Histogram<double>& /*nu*/) const {
      return [values = values](Index i, Index j) { return values(i, j); };
    }
  };
  for (const auto& [n, m] : {std::pair<Index, Index>{1, 1}, {13, 300}, {290, 21}}) {
    const MatrixXd C =
        (random.uniform(n, m).array() < 0.3).select(infinity, random.normal(n, m).cast<float>().cast<double>());
    const auto check = [&, n = n, m = m](const auto& cost, const MatrixXd& expected) {
      check_bound_cost(bind_cost(cost, Histogram<double>::uniform(n), Histogram<double>::uniform(m)), expected, random);
    };
    check(DenseCost{C}, C);
    check(DenseCost{RowMatrix<double>(C)}, C);
    check(DenseCost{RowMatrix<float>(C.cast<float>())}, C);
    check(Saturated{DenseCost{C}, 0.5}, C.cwiseMin(0.5));
    check(Lookup{C}, C);
    detail::Pairs pairs;
    for (Index k = C.size() - 1; k >= 0; --k) {
      if (C(k) < infinity) pairs.push_back(detail::pair_at(k % n, k / n, C(k)));
    }
    check_bound_cost(detail::ListedCost(n, m, pairs), C, random);
  }
}

TEST_CASE("kd order is a permutation whose aligned halves are separated") {
  Generator random(5);
  const RowMatrix<double> points = random.lattice(1000, 2, 30);
  detail::IndexList order = detail::kd_order(points);
  const MatrixXd sorted = points(order, Eigen::indexing::all);
  for (const Index size : {2, 8, 256}) {
    for (Index first = 0; first + 2 * size <= sorted.rows(); first += 2 * size) {
      CHECK((sorted.middleRows(first, size).colwise().maxCoeff().array() <=
             sorted.middleRows(first + size, size).colwise().minCoeff().array())
                .any());
    }
  }
  std::ranges::sort(order);
  CHECK(order == detail::all_indices(1000));
}

}  // namespace ot::test
