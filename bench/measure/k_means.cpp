// k-means by points, dimension and clusters.
#include <benchmark/benchmark.h>

#include <ot/measure/k_means.hpp>

#include "support/generators.hpp"

namespace {

void k_means(benchmark::State& state) {
  const Eigen::MatrixXf points = ot::test::Generator(1).mixture(state.range(0), state.range(1), 7).cast<float>();
  const Eigen::VectorXd weights = Eigen::VectorXd::Ones(points.rows());
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(ot::detail::k_means(ot::view(points), weights, {.clusters = state.range(2)}).inertia);
  }
}

}  // namespace

BENCHMARK(k_means)
    ->Args({10'000, 10, 50})
    ->Args({1'000'000, 16, 100})
    ->Args({1'000'000, 3, 1000})
    ->Unit(benchmark::kMillisecond);
