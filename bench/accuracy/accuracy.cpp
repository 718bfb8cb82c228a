// Times every solver that has a closed form to answer to, and reports its errors as counters. To add a solver, add a
// line to register_solvers. Each counter is a root mean square over the draws, relative to W₂² between the Gaussians:
//   solver_error    from the solver's value to the exact value of its own quantity on the same samples,
//   sampling_error  from there to that quantity between the Gaussians,
//   bias            from there to W₂²,
//   total_error     from the solver's value to W₂².
#include <benchmark/benchmark.h>

#include <map>

#include "targets.hpp"

namespace ot::accuracy {
namespace {

constexpr Index draws = 3;

using Estimator = std::function<double(const Case&)>;

/// Solvers share their targets, so each reference is computed once.
double reference(const Target& target, const Case& data, Index draw) {
  static std::map<std::tuple<std::string, Index, Index, Index>, double> known;
  const std::tuple key{target.name, data.samples.mu.dimension(), data.samples.mu.size(), draw};
  if (!known.contains(key)) known[key] = target.on_samples(data);
  return known[key];
}

void measure(benchmark::State& state, const Target& target, const Estimator& estimate) {
  std::map<std::string, double> squares;
  Index draw = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const Case data(state.range(0), state.range(1), draw);
    const double on_samples = reference(target, data, draw++);
    const detail::Stopwatch clock;
    const double value = estimate(data);
    state.SetIterationTime(clock.seconds());

    const double truth = squared_distance(data);
    const double on_population = target.on_population(data);
    squares["solver_error"] += std::pow((value - on_samples) / truth, 2);
    squares["sampling_error"] += std::pow((on_samples - on_population) / truth, 2);
    squares["bias"] += std::pow((on_population - truth) / truth, 2);
    squares["total_error"] += std::pow((value - truth) / truth, 2);
  }
  for (const auto& [name, sum] : squares) state.counters[name] = std::sqrt(sum / draws);
}

void add(const std::string& name, const Target& target, const Estimator& estimate,
         const std::vector<std::int64_t>& dimensions = {1, 2, 8, 32}) {
  benchmark::RegisterBenchmark(name.c_str(), measure, target, estimate)
      ->ArgNames({"d", "n"})
      ->ArgsProduct({dimensions, {250, 1000, 4000}})
      ->Iterations(draws)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

template <class Solver>
Estimator cost_by(Solver solver) {
  return [solver](const Case& data) { return solve(data.samples, solver).cost; };
}

bool register_solvers() {
  add("Quantile", exact(), cost_by(Quantile{}), {1});
  add("NetworkSimplex", exact(), cost_by(NetworkSimplex{}));
  add("ClosedForm on fits", fitted(), [](const Case& data) {
    return solve(Problem{fit_gaussian(data.samples.mu), fit_gaussian(data.samples.nu)}).cost;
  });
  for (const double share : {0.2, 0.05, 0.01}) {
    add(detail::message("Sinkhorn epsilon=", share), entropic(share),
        [=](const Case& data) { return solve(data.samples, Sinkhorn{.epsilon = share * data.mean_cost()}).cost; });
  }
  for (const int projections : {32, 256}) {
    add(detail::message("Sliced projections=", projections), sliced(), [=](const Case& data) {
      const auto dimension = static_cast<double>(data.samples.mu.dimension());
      return dimension * solve(data.samples, Sliced{.projections = projections}).cost;
    });
  }
  return true;
}

[[maybe_unused]] const bool registered = register_solvers();

}  // namespace
}  // namespace ot::accuracy
