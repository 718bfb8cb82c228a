// A workspace must not allocate. Every allocation through operator new in this program is counted.
#include <atomic>
#include <cstdlib>
#include <ot/solver/exact/workspace.hpp>

#include "common.hpp"

namespace {
std::atomic<long> allocations = 0;
}  // namespace

// NOLINTBEGIN(*-no-malloc, *-owning-memory, *-inconsistent-declaration-parameter-name)
[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(bytes);
}
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  void* memory = operator new(bytes, std::nothrow);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
// NOLINTEND(*-no-malloc, *-owning-memory, *-inconsistent-declaration-parameter-name)

namespace ot::test {

TEST_CASE("a workspace that has seen the sizes allocates nothing") {
  Workspace<double> workspace;
  for (const Index n : {60, 31, 45}) {
    CloudPair clouds = mixtures(n, n - 3, 5, static_cast<std::uint64_t>(n));
    clouds.a[1] += std::exchange(clouds.a[0], 0);
    const auto on_clouds = cloud_problem(clouds, Euclidean{});
    const auto on_matrix = matrix_problem(squared_distances(clouds.x, clouds.y), clouds.a, clouds.b, Partial{0.5});
    const long before = allocations;
    const double total = workspace.solve(on_clouds).cost + workspace.solve(on_matrix).cost;
    const long made = allocations - before;
    CHECK(total > 0);
    CHECK((made > 0) == (n == 60));
  }
}

}  // namespace ot::test
