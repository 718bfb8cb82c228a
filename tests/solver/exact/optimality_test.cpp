// Every kind of cost and input, at sizes that reach each stage of the solver, checked by duality.
#include "common.hpp"

namespace ot::test {

TEST_CASE("small problems agree with successive shortest paths") {
  Generator random(10);
  for (int trial = 0; trial < 400; ++trial) {
    CAPTURE(trial);
    const Index n = random.integer(1, 9);
    const Index m = trial < 40 ? trial + 1 : random.integer(1, 9);
    const MatrixXd C =
        forbid_some(trial % 2 == 0 ? random.normal(n, m) : random.lattice(n, m, 3), trial % 3 == 0 ? 0.3 : 0, random);
    VectorXd a = random.lattice(n, 1, 3);
    VectorXd b = random.lattice(m, 1, 3);
    a[0] += 1;
    b[0] += 1;
    a /= a.sum();
    b /= b.sum();
    const double expected = min_cost_flow(C, a, b, 1);
    if (expected == infinity) {
      CHECK_ERROR(Infeasible, "infeasible", solve(matrix_problem(C, a, b)));
    } else {
      const auto result = solve(matrix_problem(C, a, b));
      CHECK_THAT(result.cost, WithinAbs(expected, 1e-13));
      check_optimal(C, a, b, result);
    }
  }
}

TEST_CASE("every cost between points is solved in every dimension") {
  std::uint64_t seed = 0;
  for (const Index dimension : {1, 2, 3, 4, 9, 37}) {
    for (const auto& [n, m] : {std::pair<Index, Index>{17, 11}, {301, 422}, {20, 1500}}) {
      CAPTURE(dimension, n, m);
      CloudPair clouds = mixtures(n, m, dimension, ++seed);
      clouds.a[1] += std::exchange(clouds.a[0], 0);
      clouds.b[1] += std::exchange(clouds.b[m - 1], 0);
      const MatrixXd squared = squared_distances(clouds.x, clouds.y);
      const auto check = [&](const MatrixXd& C, const auto& cost) {
        check_optimal(C, clouds.a, clouds.b, NetworkSimplex{}.solve(cloud_problem(clouds, cost)));
      };
      const auto chebyshev = [](const auto& x, const auto& y) { return (x - y).cwiseAbs().maxCoeff(); };
      const auto taxicab = [](const auto& x, const auto& y) { return (x - y).cwiseAbs().sum(); };
      const auto cosine = [](const auto& x, const auto& y) {
        return (x.normalized() - y.normalized()).squaredNorm() / 2;
      };
      check(squared, SqEuclidean{});
      check(squared.cwiseSqrt(), Euclidean{});
      check(squared.array().pow(0.75), EuclideanPower{1.5});
      check(squared.array().pow(0.25), EuclideanPower{0.5});
      check(cost_matrix(clouds.x, clouds.y, taxicab), Manhattan{});
      check(cost_matrix(clouds.x, clouds.y, chebyshev), chebyshev);
      if (dimension > 1) check(cost_matrix(clouds.x, clouds.y, cosine), Cosine{});
    }
  }
}

TEST_CASE("a problem too large for live potentials is optimal") {
  const CloudPair clouds = mixtures(1900, 1700, 2, 4);
  check_optimal(squared_distances(clouds.x, clouds.y), clouds.a, clouds.b, solve(cloud_problem(clouds)));
}

TEST_CASE("a problem large enough to pivot on a skeleton is optimal") {
  Generator random(18);
  const Eigen::RowVector2d shift(0.03, 0.04);
  const MatrixXd X = random.uniform(12'500, 2);
  const Problem shifted{PointCloud{X},
                        PointCloud{1.5 * (X(random.permutation(X.rows()), Eigen::indexing::all).rowwise() + shift)}};
  const auto result = solve(shifted);
  // The gradient of a convex function is the optimal map.
  CHECK_THAT(result.cost, WithinRel((1.5 * (X.rowwise() + shift) - X).rowwise().squaredNorm().mean(), 1e-12));
  const auto problem = cloud_problem(mixtures(12'500, 12'000, 2, 18));
  CHECK(certify(problem, solve(problem)).optimal());
}

TEST_CASE("a sparse cost with a geometry, in several components, is optimal") {
  Generator random(19);
  const MatrixXd X = random.uniform(600, 2);
  const MatrixXd squared = squared_distances(X, X);
  const MatrixXd C = (squared.array() < 0.003).select(random.uniform(600, 600), infinity);
  const VectorXd a = random.weights(600);
  check_optimal(C, a, a, solve(Problem{Histogram{a}, Histogram{a}, SparseCost{finite_entries(C)}}));
}

TEST_CASE("matrices are solved in any layout, with or without a geometry") {
  Generator random(11);
  const CloudPair clouds = mixtures(403, 350, 2, 5);
  for (const MatrixXd& C :
       {squared_distances(clouds.x, clouds.y), random.normal(403, 350), random.lattice(403, 350, 1)}) {
    const RowMatrix<double> by_row = C;
    MatrixXd padded = MatrixXd::Constant(2 * C.rows(), C.cols(), -1e9);
    auto strided = padded(Eigen::seq(0, padded.rows() - 1, 2), Eigen::indexing::all);
    strided = C;
    const SharedMatrix<double> borrowed(padded.data(), C.rows(), C.cols(), 2, padded.rows());
    for (const SharedMatrix<double>& matrix : {view(C), view(by_row), view(strided), borrowed}) {
      check_optimal(C, clouds.a, clouds.b, solve(Problem{Histogram{clouds.a}, Histogram{clouds.b}, DenseCost{matrix}}));
    }
  }
}

TEST_CASE("grids of any shape and spacing equal their clouds") {
  Generator random(12);
  const auto grid = [&](const std::vector<Axis>& axes) {
    Index cells = 1;
    for (const Axis& axis : axes) cells *= axis.size;
    return Grid{random.lattice(cells, 1, 3), axes}.normalized();
  };
  const std::vector<std::pair<std::vector<Axis>, std::vector<Axis>>> shapes{
      {{{301, 0.1}}, {{170, 0.3, -4}}},
      {{{21}, {19}}, {{21}, {19}}},
      {{{9, 0.7}, {41, 0.1, 2}}, {{33, 0.2, -1}, {13, 0.5}}},
      {{{7}, {5, 2}, {11, 0.5}}, {{3, 3}, {14}, {9, 0.3, 1}}}};
  for (const auto& [source_axes, target_axes] : shapes) {
    const Grid<double> mu = grid(source_axes);
    const Grid<double> nu = grid(target_axes);
    const auto taxicab = [](const auto& x, const auto& y) { return (x - y).cwiseAbs().sum(); };
    check_optimal(squared_distances(mu.points(), nu.points()), mu.weights(), nu.weights(),
                  NetworkSimplex{}.solve(Problem{mu, nu}));
    check_optimal(cost_matrix(mu.points(), nu.points(), taxicab), mu.weights(), nu.weights(),
                  NetworkSimplex{}.solve(Problem{mu, nu, Manhattan{}}));
  }
}

TEST_CASE("huge and infinite costs do not blur the others") {
  Generator random(13);
  for (const Index n : {30, 300}) {
    const MatrixXd C = random.uniform(n, n);
    const VectorXd a = random.weights(n);
    MatrixXd one = C;
    Index row = 0;
    Index col = 0;
    C.maxCoeff(&row, &col);
    one(row, col) = 1e13;
    CHECK_THAT(solve(matrix_problem(one, a, a)).cost, WithinRel(solve(matrix_problem(C, a, a)).cost, 1e-13));

    // Two blocks whose masses agree only up to rounding: the basis must bridge them without using the bridge.
    const Index half = n / 2;
    VectorXd b(n);
    b << random.weights(half) * a.head(half).sum(), random.weights(half) * a.tail(half).sum();
    const double expected = solve(matrix_problem(C.topLeftCorner(half, half), a.head(half), b.head(half))).cost +
                            solve(matrix_problem(C.bottomRightCorner(half, half), a.tail(half), b.tail(half))).cost;
    for (const double marker : {1e9, 1e18, std::numeric_limits<double>::max(), infinity}) {
      CAPTURE(n, marker);
      MatrixXd blocks = C;
      blocks.topRightCorner(half, half).setConstant(marker);
      blocks.bottomLeftCorner(half, half).setConstant(marker);
      const auto result = solve(matrix_problem(blocks, a, b));
      CHECK_THAT(result.cost, WithinRel(expected, 1e-11));
      check_optimal(blocks, a, b, result);
      const MatrixXd scattered = forbid_some(C, 0.5, random, marker);
      check_optimal(scattered, a, b, solve(matrix_problem(scattered, a, b)));
    }
  }
}

TEST_CASE("a huge cost is paid where there is no other way") {
  const MatrixXd C{{1, infinity, infinity}, {1e15, 2, infinity}, {infinity, 1e30, 3}};
  CHECK_THAT(solve(matrix_problem(C, VectorXd{{1, 2, 1}}, VectorXd{{2, 1, 1}})).cost, WithinRel(1e15 + 6, 1e-15));
  CHECK_THAT(solve(matrix_problem(C, VectorXd{{1, 1, 2}}, VectorXd{{2, 1, 1}})).cost, WithinRel(1e30 + 1e15, 1e-15));
}

TEST_CASE("far clusters and weights over many decades keep their accuracy") {
  Generator random(14);
  CloudPair clouds = mixtures(400, 400, 2, 6);
  clouds.a = clouds.b = equal_weights(400);
  const auto half = [&](Index first) {
    return solve(Problem{PointCloud{clouds.x.middleRows(first, 200)}, PointCloud{clouds.y.middleRows(first, 200)}})
        .cost;
  };
  clouds.x.topRows(200).array() += 1e7;
  clouds.y.topRows(200).array() += 1e7;
  CHECK_THAT(solve(cloud_problem(clouds)).cost, WithinRel((half(0) + half(200)) / 2, 1e-12));

  clouds = mixtures(400, 300, 2, 7);
  clouds.a = (-60 * random.uniform(400, 1)).array().exp();
  clouds.a[7] = 1e-300;
  clouds.a /= clouds.a.sum();
  const auto result = solve(cloud_problem(clouds));
  check_optimal(squared_distances(clouds.x, clouds.y), clouds.a, clouds.b, result);
  CHECK((result.plan.row_sums().array() > 0).all());
}

TEST_CASE("heavily degenerate problems are solved") {
  Generator random(15);
  const Index n = 700;
  const VectorXd equal = equal_weights(n);
  CHECK_THAT(solve(matrix_problem(MatrixXd::Constant(n, n, 3), equal, random.weights(n))).cost, WithinRel(3, 1e-14));
  const Problem same_point{PointCloud{MatrixXd::Ones(50'000, 2)}, PointCloud{MatrixXd::Zero(40'000, 2)}};
  CHECK_THAT(solve(same_point).cost, WithinRel(2, 1e-12));
  const MatrixXd X = random.normal(n, 3);
  const Problem identical{PointCloud{X}, PointCloud{X(random.permutation(n), Eigen::indexing::all)}};
  CHECK(solve(identical).cost == 0);
  CHECK(certify(identical, solve(identical)).optimal());
  const MatrixXd lattice = Grid{MatrixXd::Ones(30, 30), 0.1}.points();
  const Problem shifted{PointCloud{lattice}, PointCloud{lattice.array() + 0.1}, Manhattan{}};
  CHECK_THAT(solve(shifted).cost, WithinRel(0.2, 1e-12));
}

TEST_CASE("the result is invariant under permutation, translation and a change of units") {
  Generator random(16);
  for (const Index n : {25, 500}) {
    const CloudPair clouds = mixtures(n, n + 13, 3, 8);
    const auto base = solve(cloud_problem(clouds));
    const std::vector<Index> order = random.permutation(n);
    const auto shuffled =
        solve(cloud_problem({clouds.x(order, Eigen::indexing::all), clouds.y, clouds.a(order), clouds.b}));
    CHECK(shuffled.plan.dense().isApprox(base.plan.dense()(order, Eigen::indexing::all), 1e-10));
    const auto moved = solve(cloud_problem({clouds.x.array() + 100, clouds.y, clouds.a, clouds.b}));
    CHECK(moved.plan.dense().isApprox(base.plan.dense(), 1e-10));
    for (const double unit : {1e-60, 1e60}) {
      const auto scaled = solve(cloud_problem({unit * clouds.x, unit * clouds.y, clouds.a / unit, clouds.b / unit}));
      CHECK_THAT(scaled.cost, WithinRel(unit * base.cost, 1e-12));
    }
  }
}

TEST_CASE("float and integer input is solved exactly for the numbers given") {
  const CloudPair clouds = mixtures(300, 250, 2, 9);
  const Eigen::MatrixXf X = clouds.x.cast<float>();
  const Eigen::MatrixXf Y = clouds.y.cast<float>();
  const Problem problem{PointCloud{X, clouds.a.cast<float>()}, PointCloud{Y, clouds.b.cast<float>()}};
  const Result<SparsePlan<float>> result = solve(problem);
  CHECK_THAT(result.cost, WithinRel(solve(cloud_problem(clouds)).cost, 1e-6));
  CHECK(certify(problem, result).optimal());
  const Result<SparsePlan<double>> counted = solve(Problem{
      Histogram{Eigen::Vector2i(3, 1)}, Histogram{Eigen::Vector2i(2, 2)}, DenseCost{Eigen::Matrix2i{{1, 5}, {2, 3}}}});
  CHECK(counted.cost == 10);
}

TEST_CASE("a sparse cost equals the dense one with its other pairs forbidden") {
  Generator random(17);
  for (const Index n : {12, 400}) {
    MatrixXd C = forbid_some(random.lattice(n, n, 9), 1 - 6.0 / static_cast<double>(n), random);
    C.diagonal().setConstant(20);
    VectorXd a = random.weights(n);
    a[3] = 0;
    check_optimal(C, a, a, solve(Problem{Histogram{a}, Histogram{a}, SparseCost{finite_entries(C)}}));
    // Rows 0 and 1 can reach only column 0, which holds one of them.
    C.topRows(2).setConstant(infinity);
    C.topLeftCorner(2, 1).setZero();
    CHECK_ERROR(Infeasible, "infeasible", solve(Problem{Histogram{a}, Histogram{a}, SparseCost{finite_entries(C)}}));
    CHECK_ERROR(Infeasible, "infeasible", solve(matrix_problem(C, a, a)));
  }
}

TEST_CASE("more than 2^31 pairs are solved and certified", "[slow]") {
  const auto problem = cloud_problem(mixtures(47'000, 46'000, 2, 10));
  const auto result = solve(problem);
  CHECK(certify(problem, result).optimal());
  CHECK_ERROR(InvalidInput, "apply", result.plan.dense());
}

}  // namespace ot::test
