// Points moved per second by a NearestMap in three dimensions, by the number of fitted points and of neighbours.
#include <benchmark/benchmark.h>

#include <ot/tools/nearest_map.hpp>

#include "support/generators.hpp"

namespace {

void move_points(benchmark::State& state) {
  const Eigen::Index fitted = state.range(0);
  const Eigen::MatrixXd points = ot::test::Generator(1).mixture(240'000, 3, 5);
  const Eigen::MatrixXd images = ot::test::Generator(2).mixture(fitted, 3, 7);
  const ot::NearestMap map{points.topRows(fitted), images, {.neighbors = state.range(1)}};
  for ([[maybe_unused]] const auto iteration : state) benchmark::DoNotOptimize(map(points).data());
  state.SetItemsProcessed(state.iterations() * points.rows());
}

}  // namespace

BENCHMARK(move_points)
    ->ArgNames({"fitted", "neighbors"})
    ->ArgsProduct({{1000, 100'000}, {1, 15}})
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);
