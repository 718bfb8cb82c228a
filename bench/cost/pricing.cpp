// One pricing pass for each row's lowest pairs, by dimension: a kd-tree serves the low ones and a matrix product the
// high ones. The rate counts every pair that the pass decides, whether or not it is evaluated.
#include <benchmark/benchmark.h>

#include <ot/cost/pricing/make_pricing.hpp>
#include <ot/measure/point_cloud.hpp>
#include <ot/problem/problem.hpp>

#include "support/generators.hpp"

namespace {

template <class Cost>
void price_all_rows(benchmark::State& state) {
  constexpr Eigen::Index size = 10'000;
  constexpr Eigen::Index pairs_per_row = 4;
  const auto clouds = ot::test::mixtures(size, size, state.range(0), 1);
  const ot::Problem problem{ot::PointCloud{clouds.x}, ot::PointCloud{clouds.y}, Cost{}};
  const auto pricing = ot::detail::make_pricing(problem.bound_cost());
  const Eigen::VectorXd f = ot::detail::no_threshold(size);
  const Eigen::VectorXd g = Eigen::VectorXd::Zero(size);
  for ([[maybe_unused]] const auto iteration : state) {
    benchmark::DoNotOptimize(pricing->below(f, g, pairs_per_row).data());
  }
  state.SetItemsProcessed(state.iterations() * size * size);
}

void dimensions(benchmark::internal::Benchmark* run) {
  run->ArgName("dimension")->Arg(2)->Arg(3)->Arg(5)->Arg(64)->UseRealTime()->Unit(benchmark::kMillisecond);
}

}  // namespace

BENCHMARK(price_all_rows<ot::SqEuclidean>)->Apply(dimensions);
BENCHMARK(price_all_rows<ot::Manhattan>)->Apply(dimensions);
