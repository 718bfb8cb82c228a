// Options, the driver, parallel loops and SIMD functions.
#include <ot/core/driver.hpp>
#include <ot/core/parallel.hpp>
#include <ot/core/random.hpp>
#include <ot/core/simd_math.hpp>

#include "support/catch.hpp"

namespace ot::test {
namespace {

struct Halving {
  Number tolerance{};
  Count max_iterations{};
  Budget budget{};
  Progress progress{};

  [[nodiscard]] Report run() const {
    detail::Driver driver{"Halving", *this, 1e-3, 20};
    double error = 1;
    for (bool more = !driver.interrupted(); more; more = driver.proceed({.error = error})) error /= 2;
    return driver.finish({.error = error});
  }
};

}  // namespace

TEST_CASE("the driver returns an unconverged report only to a caller who asked to be cut short") {
  CHECK(Halving{}.run().iterations == 10);
  CHECK(Halving{.max_iterations = 10}.run().converged());
  CHECK(Halving{.tolerance = 1e-12, .budget = {.iterations = 1e3}}.run().iterations == 40);
  CHECK(Halving{.budget = {.iterations = std::size_t{4}}}.run().status == Status::budget_spent);
  CHECK(Halving{.progress = [](const Iteration& record) { return record.error > 0.2; }}.run().iterations == 3);
  CHECK_ERROR(NotConverged, "after 20 iterations", Halving{.tolerance = 1e-12}.run());
  CHECK_ERROR(InvalidInput, "max_iterations is 2.5", Halving{.max_iterations = 2.5}.run());
  CHECK_ERROR(InvalidInput, "budget.seconds is -1", Halving{.budget = {.seconds = -1}}.run());
  CHECK_ERROR(InvalidInput, "tolerance is NaN", Halving{.tolerance = std::nan("")}.run());
}

TEST_CASE("a parallel loop covers its range and passes on the first exception") {
  const auto sum_of_indices = [](Range range) {
    return static_cast<double>((range.begin + range.end - 1) * range.size()) / 2;
  };
  CHECK(detail::parallel_sum(1001, 7, 1e6, sum_of_indices) == 500'500);
  CHECK_ERROR(InvalidInput, "task 40",
              detail::parallel_for(100, 1e9, [](Index task) { detail::require(task < 40, "task ", task); }));
}

TEST_CASE("SIMD exp and log match the standard library, and exp underflows to zero") {
  namespace simd = detail::simd;
  detail::Random random(1);
  double worst = 0;
  for (int trial = 0; trial < 10'000; ++trial) {
    const double x = (random.uniform() - 0.5) * (trial % 2 == 0 ? 1400 : 2);
    const double y = std::exp(x);
    worst = std::max({worst, std::abs(simd::exp(simd::broadcast(x))[1] / y - 1),
                      std::abs(simd::log(simd::broadcast(y))[1] / std::log(y) - 1)});
  }
  CHECK(worst < 1e-15);
  CHECK(simd::sum(simd::exp(simd::broadcast(-infinity))) == 0);
  CHECK(simd::sum(simd::exp(simd::broadcast(-720.0))) == 0);
  CHECK(simd::sum(simd::pow(simd::Doubles{}, 0.75)) == 0);
}

}  // namespace ot::test
