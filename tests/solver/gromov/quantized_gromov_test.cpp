#include <ot/solver/gromov/entropic_gromov.hpp>
#include <ot/solver/gromov/quantized_gromov.hpp>

#include "common.hpp"

namespace ot::test {

TEST_CASE("quantised plans are feasible, and their cost is the four-index sum") {
  const CloudPair clouds = mixtures(150, 120, 2, 1);
  const Spaces spaces = Spaces::of(clouds, 0.8);
  const auto check = [&](const auto& result, double error) {
    CHECK(spaces.marginal_error(result.plan.dense()) < error);
    CHECK_THAT(result.cost, WithinRel(spaces.cost(result.plan.dense()), 1e-9));
    CHECK(result.standard_error == 0);
    return result.cost;
  };
  const auto problem = cloud_problem(clouds, Fused{SqEuclidean{}, 0.8});
  const double exact = solve(problem, FrankWolfe{}).cost;
  CHECK(check(solve(problem, QuantizedGromov{.cells = 20}), 1e-10) < 1.25 * exact);
  CHECK(check(solve(problem, QuantizedGromov{.cells = 20, .recursive = false}), 1e-10) < 1.5 * exact);
  CHECK(check(solve(spaces.problem(), QuantizedGromov{.cells = 20}), 1e-10) < 1.25 * exact);
  CHECK_THAT(check(solve(problem, QuantizedGromov{}), 1e-10), WithinRel(exact, 1e-3));
  check(solve(spaces.problem(), QuantizedGromov{.cells = 10, .solver = EntropicGromov{}}), 1e-5);

  const auto partial = solve(spaces.problem(Partial{0.5}), QuantizedGromov{.cells = 20});
  CHECK_THAT(partial.plan.row_sums().sum(), WithinRel(0.5, 1e-10));
  CHECK((partial.plan.row_sums() - spaces.a).maxCoeff() < 1e-12);
  CHECK_ERROR(InvalidInput, "cells", solve(problem, QuantizedGromov{.cells = 0}));
}

TEST_CASE("recursion brings an isometric copy closer, and the sampled cost is within its error", "[slow]") {
  Generator random{2};
  const CloudPair clouds = isometric_pair(random.mixture(20'000, 3, 5), random.permutation(20'000));
  const auto rough = solve(cloud_problem(clouds), QuantizedGromov{.cells = 90, .recursive = false});
  const auto fine = solve(cloud_problem(clouds), QuantizedGromov{.cells = 90});
  CHECK(fine.cost < 0.7 * rough.cost);
  CHECK(fine.plan.entries().size() < 40'000);
  CHECK((fine.plan.col_sums() - clouds.b).lpNorm<1>() < 1e-9);

  const EuclideanPower squared{2};
  const auto sampled =
      solve(GromovProblem{PointCloud{clouds.x}, squared, PointCloud{clouds.y}, squared}, QuantizedGromov{.cells = 90});
  REQUIRE(std::ranges::equal(sampled.plan.entries(), fine.plan.entries()));
  CHECK(sampled.standard_error < 0.01 * fine.cost);
  CHECK_THAT(sampled.cost, WithinAbs(fine.cost, 4 * sampled.standard_error));
}

TEST_CASE("partition-and-match comes close to exact transport, also among duplicates") {
  CloudPair clouds = mixtures(1500, 1200, 2, 3);
  clouds.x.topRows(400).setZero();
  clouds.y.topRows(400).setZero();
  const auto coordinates = [&](detail::SideIndex side, const detail::IndexList& atoms) {
    return detail::gather_rows(view(side == detail::row_side ? clouds.x : clouds.y), atoms);
  };
  const detail::BlockProblem blocks{
      coordinates, [&](const detail::IndexList& rows, const detail::IndexList& cols) -> RowMatrix<double> {
        return squared_distances(coordinates(detail::row_side, rows), coordinates(detail::col_side, cols));
      }};
  const SparsePlan<double> plan(1500, 1200,
                                detail::RecursiveMatcher<>(blocks, 0).match(detail::Portion::all_of(clouds.a),
                                                                            detail::Portion::all_of(clouds.b)));
  CHECK((plan.row_sums() - clouds.a).lpNorm<1>() + (plan.col_sums() - clouds.b).lpNorm<1>() < 1e-10);
  const double cost = plan.dense().cwiseProduct(squared_distances(clouds.x, clouds.y)).sum();
  const double exact =
      solve(Problem{PointCloud{clouds.x, clouds.a}, PointCloud{clouds.y, clouds.b}}, NetworkSimplex{}).cost;
  CHECK(cost >= exact);
  CHECK(cost < 1.1 * exact);
}

TEST_CASE("float input gives float plans and nearly the same costs") {
  const CloudPair clouds = mixtures(130, 110, 3, 4);
  const GromovProblem problem{PointCloud{clouds.x.cast<float>(), clouds.a.cast<float>()}, SqEuclidean{},
                              PointCloud{clouds.y.cast<float>(), clouds.b.cast<float>()}, SqEuclidean{}};
  const GromovResult<SparsePlan<float>> result = solve(problem, FrankWolfe{});
  CHECK_THAT(result.cost, WithinRel(solve(cloud_problem(clouds), FrankWolfe{}).cost, 1e-4));
  CHECK(solve(problem, QuantizedGromov{.cells = 50}).cost < 1.2 * result.cost);
}

#ifdef _OPENMP
TEST_CASE("Gromov-Wasserstein gives the same bits on any number of threads", "[slow]") {
  const CloudPair clouds = mixtures(410, 200, 3, 5);
  const auto stored = Spaces::of(clouds).problem();
  const auto costs = [&](int threads) {
    omp_set_num_threads(threads);
    return std::vector{solve(cloud_problem(clouds), FrankWolfe{}).cost, solve(stored, FrankWolfe{}).cost,
                       solve(cloud_problem(clouds), EntropicGromov{}).cost, solve(stored, EntropicGromov{}).cost,
                       solve(cloud_problem(clouds), QuantizedGromov{.cells = 1}).cost};
  };
  const int usual = omp_get_max_threads();
  const std::vector serial = costs(1);
  const std::vector parallel = costs(3);
  for (std::size_t k = 0; k < serial.size(); ++k) CHECK(serial[k] - parallel[k] == 0);
  omp_set_num_threads(usual);
}
#endif

}  // namespace ot::test
