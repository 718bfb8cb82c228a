// Building a Gibbs kernel and sweeping it, for each way of holding it. The rate counts every pair of the problem,
// whether or not it is evaluated.
#include <benchmark/benchmark.h>

#include <ot/kernel/kernel_for.hpp>
#include <ot/measure/point_cloud.hpp>
#include <ot/problem/problem.hpp>

#include "support/generators.hpp"

namespace {

using namespace ot::detail;

struct Workload {
  template <class Measure>
  Workload(const Measure& mu, const Measure& nu, double epsilon, double memory)
      : setup(make_kernel(ot::Problem{mu, nu}.bound_cost(), {mu.masses(), nu.masses(), epsilon, memory})) {}

  static Workload clouds(Eigen::Index size, double epsilon, double memory) {
    const auto points = ot::test::mixtures(size, size, 3, 1);
    return {ot::PointCloud{points.x}, ot::PointCloud{points.y}, epsilon, memory};
  }

  void absorb() {
    const Eigen::VectorXd& b = setup.kernel->b();
    setup.kernel->absorb(Eigen::VectorXd::Zero(b.size()), {setup.epsilon.target, 1e-7, true, &b}, f);
  }

  void count_pairs(benchmark::State& state) const {
    state.SetItemsProcessed(state.iterations() * setup.kernel->a().size() * setup.kernel->b().size());
  }

  KernelSetup setup;
  Eigen::VectorXd f;
};

Workload stored() { return Workload::clouds(4000, 1, ot::memory_budget); }
Workload streamed() { return Workload::clouds(20'000, 1, 0); }
Workload truncated() { return Workload::clouds(20'000, 1e-4, ot::memory_budget); }
Workload separable() {
  const auto image = ot::Grid{ot::test::Generator(1).uniform(512, 512)}.normalized();
  return {image, image, 4, 0};
}

template <Workload (*Make)()>
void absorb(benchmark::State& state) {
  Workload work = Make();
  for ([[maybe_unused]] const auto iteration : state) work.absorb();
  work.count_pairs(state);
}

template <Workload (*Make)()>
void sweep(benchmark::State& state) {
  Workload work = Make();
  work.absorb();
  const Eigen::VectorXd v = Eigen::VectorXd::Ones(work.setup.kernel->b().size());
  const RowStep invert = [](ot::Range rows, const double* sums, double* u) {
    for (Eigen::Index r = 0; r < rows.size(); ++r) u[r] = 1 / sums[r];
  };
  Eigen::VectorXd out;
  for ([[maybe_unused]] const auto iteration : state) work.setup.kernel->sweep(v, invert, out);
  work.count_pairs(state);
}

void timing(benchmark::internal::Benchmark* run) { run->UseRealTime()->Unit(benchmark::kMillisecond); }

BENCHMARK(absorb<stored>)->Apply(timing);
BENCHMARK(absorb<truncated>)->Apply(timing);
BENCHMARK(absorb<separable>)->Apply(timing);
BENCHMARK(sweep<stored>)->Apply(timing);
BENCHMARK(sweep<streamed>)->Apply(timing);
BENCHMARK(sweep<truncated>)->Apply(timing);
BENCHMARK(sweep<separable>)->Apply(timing);

}  // namespace
