// The one place that starts threads. Work is cut into tasks that do not depend on the thread count, and sums are
// taken in task order, so results have the same bits on any number of threads.
#pragma once

#include <exception>
#include <mutex>
#include <ot/core/scalar.hpp>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace ot::detail {

/// Jobs shorter than this, in nanoseconds, stay on one thread.
inline constexpr double least_parallel_work = 20'000;

/// The number of threads that a parallel_for started here may use.
inline Index worker_count() {
#ifdef _OPENMP
  return omp_in_parallel() != 0 ? 1 : omp_get_max_threads();
#else
  return 1;
#endif
}

/// Runs body(task) or body(task, worker) for each task below `tasks`; `worker` is below worker_count(), and picks
/// scratch space. `work` is a rough serial time in nanoseconds. The exception of the lowest failing task is rethrown.
template <class Body>
  requires std::invocable<Body, Index> || std::invocable<Body, Index, Index>
void parallel_for(Index tasks, [[maybe_unused]] double work, const Body& body) {
  const auto run = [&](Index task, [[maybe_unused]] Index worker) {
    if constexpr (std::invocable<Body, Index, Index>) {
      body(task, worker);
    } else {
      body(task);
    }
  };
#ifdef _OPENMP
  if (tasks > 1 && work >= least_parallel_work && worker_count() > 1) {
    std::mutex mutex;
    std::exception_ptr failure;
    Index failed_task = tasks;
#pragma omp parallel for schedule(dynamic)
    for (Index task = 0; task < tasks; ++task) {
      try {
        if (task < __atomic_load_n(&failed_task, __ATOMIC_RELAXED)) run(task, omp_get_thread_num());
      } catch (...) {
        const std::scoped_lock lock(mutex);
        if (task < failed_task) {
          failure = std::current_exception();
          __atomic_store_n(&failed_task, task, __ATOMIC_RELAXED);
        }
      }
    }
    if (failure) std::rethrow_exception(failure);
    return;
  }
#endif
  for (Index task = 0; task < tasks; ++task) run(task, 0);
}

/// Range number `task` when `count` indices are cut into ranges of `grain`.
constexpr Range task_range(Index task, Index grain, Index count) {
  return {task * grain, std::min(count, (task + 1) * grain)};
}

/// Runs body(Range) over consecutive ranges of `grain` indices, each index taking about `work_each` nanoseconds.
template <std::invocable<Range> Body>
void parallel_ranges(Index count, Index grain, double work_each, const Body& body) {
  parallel_for(divide_up(count, grain), static_cast<double>(count) * work_each,
               [&](Index task) { body(task_range(task, grain, count)); });
}

/// The values of body(Range) over the same ranges, in order.
template <std::invocable<Range> Body>
auto parallel_map(Index count, Index grain, double work_each, const Body& body) {
  Buffer<std::invoke_result_t<Body, Range>> parts(divide_up(count, grain));
  parallel_ranges(count, grain, work_each, [&](Range range) { parts[range.begin / grain] = body(range); });
  return parts;
}

/// The sum of body(Range) over the same ranges.
template <std::invocable<Range> Body>
double parallel_sum(Index count, Index grain, double work_each, const Body& body) {
  double sum = 0;
  for (const double part : parallel_map(count, grain, work_each, body)) sum += part;
  return sum;
}

}  // namespace ot::detail
