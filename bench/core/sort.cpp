// The two sorts beside std::sort, on normal keys and on keys with heavy tails.
#include <benchmark/benchmark.h>

#include <ot/core/sort_order.hpp>

#include "support/generators.hpp"

namespace {

/// Each round copies another stretch of keys, so that the branch predictor cannot learn them.
template <class T, class Sort>
void time_sort(benchmark::State& state, const Sort& sort) {
  const ot::Index count = state.range(0);
  constexpr ot::Index spare = 1 << 20;
  ot::test::Generator random(1);
  Eigen::ArrayXd drawn = random.normal(count + spare, 1);
  if (state.range(1) != 0) drawn /= random.normal(count + spare, 1).array();
  const ot::Vector<T> pool = drawn.cast<T>();
  ot::Vector<T> keys;
  for ([[maybe_unused]] auto round : state) {
    keys = pool.segment(random.integer(0, spare), count);
    sort(keys.data(), count);
    benchmark::ClobberMemory();
  }
  state.SetItemsProcessed(state.iterations() * count);
}

template <class T>
void keys_alone(benchmark::State& state) {
  ot::detail::KeySorter<T> sorter;
  time_sort<T>(state, [&](T* keys, ot::Index count) { sorter.sort(keys, count); });
}

void with_order(benchmark::State& state) {
  ot::detail::OrderSorter sorter;
  Eigen::VectorXd sorted(state.range(0));
  Eigen::VectorXi order(state.range(0));
  time_sort<double>(state,
                    [&](double* keys, ot::Index count) { sorter.sort(keys, count, sorted.data(), order.data()); });
}

void standard_sort(benchmark::State& state) {
  time_sort<double>(state, [](double* keys, ot::Index count) { std::sort(keys, keys + count); });
}

void shapes(benchmark::internal::Benchmark* family) {
  family->ArgNames({"n", "heavy_tails"})->ArgsProduct({{40, 500, 100'000, 4'000'000}, {0, 1}});
}

}  // namespace

BENCHMARK(keys_alone<float>)->Apply(shapes);
BENCHMARK(keys_alone<double>)->Apply(shapes);
BENCHMARK(with_order)->Apply(shapes);
BENCHMARK(standard_sort)->Apply(shapes);
