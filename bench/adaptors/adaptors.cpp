// Times each cost adaptor beside the exact kernel. The counter `error` is the root mean square distance between the
// barycentric map that it gives and that of the exact kernel at a tolerance of 1e-6, over the deviation of the targets.
#include <benchmark/benchmark.h>

#include <optional>
#include <ot/solver/entropic/sinkhorn.hpp>
#include <ot/tools/barycentric_map.hpp>

#include "support/generators.hpp"

namespace {

using ot::Index;

struct Scene {
  ot::test::CloudPair clouds;
  double epsilon = 0;
  std::optional<Eigen::MatrixXd> exact_map{};

  template <class Cost>
  [[nodiscard]] auto solve(const Cost& cost, double tolerance) const {
    const ot::Problem problem{ot::PointCloud{clouds.x}, ot::PointCloud{clouds.y}, cost};
    return ot::solve(problem, ot::Sinkhorn{.epsilon = epsilon, .tolerance = tolerance});
  }

  double error_of(const Eigen::MatrixXd& map) {
    if (!exact_map) exact_map = ot::barycentric_map(solve(ot::SqEuclidean{}, 1e-6).plan, clouds.y);
    return (map - *exact_map).norm() / (clouds.y.rowwise() - clouds.y.colwise().mean()).norm();
  }
};

/// ε is `share` of the mean cost. With `noise`, the targets are noisy copies of the sources.
Scene make_scene(Index size, Index dimension, double share, double noise = 0) {
  Scene scene{ot::test::mixtures(size, size, dimension, 0)};
  auto& [x, y, a, b] = scene.clouds;
  if (noise > 0) y = x.colwise().reverse() + noise * ot::test::Generator(1).normal(size, dimension);
  const double squares = (x.squaredNorm() + y.squaredNorm()) / static_cast<double>(size);
  scene.epsilon = share * (squares - 2 * x.colwise().mean().dot(y.colwise().mean()));
  return scene;
}

template <class Cost>
void add(const std::string& name, const std::shared_ptr<Scene>& scene, const Cost& cost, double tolerance = 1e-3,
         bool with_error = true) {
  const auto measure = [=](benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) {
      const ot::detail::Stopwatch clock;
      try {
        const auto result = scene->solve(cost, tolerance);
        state.SetIterationTime(clock.seconds());
        state.counters["kernel_error"] = result.report.kernel_error;
        state.counters["sweeps"] = static_cast<double>(result.report.iterations);
        if (with_error) state.counters["error"] = scene->error_of(ot::barycentric_map(result.plan, scene->clouds.y));
      } catch (const ot::InvalidInput&) {
        state.SetIterationTime(clock.seconds());
        state.counters["refused"] = 1;
      }
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), measure)->Iterations(1)->UseManualTime()->Unit(benchmark::kMillisecond);
}

constexpr ot::SqEuclidean squared;

void add_comparison(const std::string& title, const Scene& data) {
  const auto scene = std::make_shared<Scene>(data);
  const auto name = [&](const char* kernel, auto setting) {
    return ot::detail::message(title, "/", kernel, "/", setting);
  };
  for (const double tolerance : {1e-1, 1e-2, 1e-3}) add(name("exact", tolerance), scene, squared, tolerance);
  for (const int size : {16, 64, 256}) {
    add(name("Lsh", size), scene, ot::Lsh{squared, {.neighbours = size}});
    add(name("Nystrom", size), scene, ot::Nystrom{squared, {.rank = size}});
    add(name("Lcn", size), scene, ot::Lcn{squared, {.rank = size, .neighbours = size}});
    add(name("PositiveFeatures", 4 * size), scene, ot::PositiveFeatures{squared, {.rank = 4 * size}});
  }
}

bool register_scenes() {
  add_comparison("3-D mixtures, epsilon 0.5", make_scene(20'000, 3, 0.5));
  add_comparison("2-D mixtures, epsilon 0.002", make_scene(20'000, 2, 0.002));
  add_comparison("64-D noisy copies, epsilon 0.005", make_scene(20'000, 64, 0.005, 0.01));
  add_comparison("64-D noisy copies, epsilon 0.02", make_scene(20'000, 64, 0.02, 0.01));
  for (const Index size : {10'000, 20'000, 50'000, 100'000}) {
    const auto sharp = std::make_shared<Scene>(make_scene(size, 64, 0.005, 0.01));
    const auto smooth = std::make_shared<Scene>(make_scene(size, 64, 0.1, 0.01));
    add(ot::detail::message("growth/Lsh/", size), sharp, ot::Lsh{squared}, 1e-3, false);
    add(ot::detail::message("growth/Lcn/", size), smooth, ot::Lcn{squared}, 1e-3, false);
  }
  return true;
}

[[maybe_unused]] const bool registered = register_scenes();

}  // namespace
