// Column sums on several threads. The rows are cut into tasks of equal work, whatever the thread count; each task adds
// into its own copy of the columns, and the copies are added up in order.
#pragma once

#include <bit>
#include <ot/core/parallel.hpp>

namespace ot::detail {

class Scatter {
 public:
  /// The first k units of rows hold entries_before[k] entries, which take `entry_work` nanoseconds each.
  void plan(const IndexList& entries_before, Index cols, double entry_work) {
    const Index entries = entries_before.back();
    work_ = static_cast<double>(entries) * entry_work;
    // A task's copy must stay cheap beside its entries.
    const double affordable = std::min(work_ / 5000, work_ / (3 * static_cast<double>(cols)));
    const auto tasks = static_cast<Index>(std::bit_floor(
        static_cast<std::size_t>(std::clamp(affordable, work_ < least_parallel_work ? 1.0 : 2.0, most_tasks(cols)))));
    cuts_.assign(tasks + 1, entries_before.size() - 1);
    for (Index task = 0; task < tasks; ++task) {
      cuts_[task] = std::ranges::lower_bound(entries_before, entries / tasks * task) - entries_before.begin();
    }
    copies_.resize(round_up(cols, 16), tasks);
  }

  /// Plans for `units` units of equal work.
  void plan(Index units, Index cols, double unit_work) { plan(all_indices(units + 1), cols, unit_work); }

  /// Calls add(units, sums, worker) for each task, and writes the total of the sums to `out`.
  template <std::invocable<Range, double*, Index> Add>
  void run(const Add& add, double* out, Index cols) {
    parallel_for(copies_.cols(), work_, [&](Index task, Index worker) {
      copies_.col(task).setZero();
      add(Range{cuts_[task], cuts_[task + 1]}, copies_.col(task).data(), worker);
    });
    parallel_ranges(cols, 1024, 0.2 * static_cast<double>(copies_.cols()), [&](Range range) {
      auto total = Eigen::VectorXd::Map(out + range.begin, range.size());
      total = copies_.col(0).segment(range.begin, range.size());
      for (Index task = 1; task < copies_.cols(); ++task) total += copies_.col(task).segment(range.begin, range.size());
    });
  }

 private:
  static double most_tasks(Index cols) { return std::clamp(16e6 / static_cast<double>(cols), 2.0, 64.0); }

  IndexList cuts_;
  Eigen::MatrixXd copies_;
  double work_ = 0;
};

}  // namespace ot::detail
