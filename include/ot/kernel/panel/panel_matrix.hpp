// An absorbed kernel, panel by panel. A panel is stored, without its negligible blocks, while memory lasts; the rest
// are recomputed from the cost in every sweep. So one class is the stored, the truncated and the streamed kernel.
#pragma once

#include <ot/core/arena.hpp>
#include <ot/kernel/panel/panel_builder.hpp>
#include <ot/kernel/scatter.hpp>

namespace ot::detail {

template <Real T>
class PanelMatrix {
 public:
  /// Stores at most `memory` bytes in the arena. `a` holds the weights of the rows.
  PanelMatrix(Exponents exponents, const Eigen::VectorXd& a, const Absorption& settings, Arena& arena, double memory)
      : exponents_(std::move(exponents)),
        f_(cost().rows),
        panels_(cost().panels()),
        v_(Vector<T>::Zero(cost().chunks() * chunk_width)),
        builders_(worker_count()) {
    store(a, settings, arena, memory);
    IndexList work_before(panels_.size() + 1);
    for (Index p = 0; p < panels_.size(); ++p) {
      const Index per_block = panels_[p].values == nullptr ? 8 : 1;
      work_before[p + 1] = work_before[p] + 4 + panels_[p].count * per_block;
      truncated_ = truncated_ || panels_[p].count < cost().chunks();
    }
    scatter_.plan(work_before, cost().cols, 1.5 * sizeof(T));
  }

  [[nodiscard]] const Eigen::VectorXd& softmin() const { return f_; }

  [[nodiscard]] Reach reach() const {
    return {.span = std::same_as<T, float> ? 36.0 : 200.0, .drift = truncated_ ? 12 : infinity};
  }

  /// Reads each panel from memory once: its rows are scaled and added to the columns while they are in cache.
  void sweep(const Eigen::VectorXd& v, const RowStep& step, Eigen::VectorXd& out) {
    v_.head(v.size()) = v.cast<T>();
    out.resize(v.size());
    const auto add = [&](Range panels, double* sums, Index worker) {
      for (Index p = panels.begin; p < panels.end; ++p) {
        const Blocks<T> blocks = panel(p, worker);
        PanelValues u{};
        step(cost().panel(p), row_products(blocks, v_.data()).data(), u.data());
        const bool prefetch = p + 1 < panels.end && panels_[p + 1].values != nullptr && beyond_cache_;
        add_column_products(blocks, u, sums, prefetch ? panels_[p + 1] : Blocks<T>{});
      }
    };
    scatter_.run(add, out.data(), out.size());
  }

  void visit_rows(const RowVisitor& visit) {
    parallel_for(divide_up(panels_.size(), 8), 100.0 * static_cast<double>(f_.size()), [&](Index task, Index worker) {
      IndexList cols;
      Buffer<double> values;
      const Range panels = task_range(task, 8, panels_.size());
      for (Index p = panels.begin; p < panels.end; ++p) {
        const Blocks<T> blocks = panel(p, worker);
        for (Index r = 0; r < cost().panel(p).size(); ++r) {
          list_entries(blocks, r, cols, values);
          visit(p * panel_height + r, cols, values);
        }
      }
    });
  }

 private:
  [[nodiscard]] const PanelCost& cost() const { return exponents_.cost(); }

  Blocks<T> panel(Index p, Index worker) {
    if (panels_[p].values != nullptr) return panels_[p];
    return builders_[worker].stream(exponents_, cost().panel(p), &f_[p * panel_height], panels_[p]);
  }

  static Index footprint(Index blocks) {
    return Arena::footprint<T>(blocks * block_size) + Arena::footprint<std::int32_t>(blocks);
  }

  /// Each task has a fixed share of the memory, so which panels are stored does not depend on the threads. Its panels
  /// are spread over the matrix, so the shares run out together.
  void store(const Eigen::VectorXd& a, const Absorption& settings, Arena& arena, double memory) {
    constexpr Index run = 4;
    const Index runs = divide_up(panels_.size(), run);
    const Index tasks = std::min<Index>(runs, 64);
    const Index dense_share = divide_up(runs, tasks) * run * footprint(cost().chunks());
    const auto share =
        static_cast<Index>(std::min(memory / static_cast<double>(tasks), static_cast<double>(dense_share)));
    const Index reserve = share < dense_share ? share / 16 : 0;
    arena.reset(share * tasks + Arena::alignment);
    Vector<T> rarity = Vector<T>::Zero(v_.size());
    rarity.head(cost().cols) = settings.column_shares->cwiseInverse().cast<T>();
    const double total = a.sum();
    std::atomic<Index> used = 0;
    parallel_for(tasks, cost().panel_work() * static_cast<double>(panels_.size()), [&](Index task, Index worker) {
      PanelBuilder<T>& builder = builders_[worker];
      Index left = share;
      for (Index p = task * run; p < panels_.size(); p += p % run == run - 1 ? (tasks - 1) * run + 1 : 1) {
        const Range rows = cost().panel(p);
        builder.soften(exponents_, rows, &f_[rows.begin]);
        panels_[p].count = builder.candidates();
        if (left == 0) continue;
        const double row_share = a.segment(rows.begin, rows.size()).maxCoeff() / total;
        const Blocks<T> blocks = builder.truncate(settings.dropped, row_share, rarity.data());
        // The last of the memory goes to lists of chunks, which spare the streamed panels most of their work.
        const bool whole = footprint(blocks.count) <= left - reserve;
        const Index bytes = whole ? footprint(blocks.count) : Arena::footprint<std::int32_t>(blocks.count);
        if (bytes > left) continue;
        left -= bytes;
        panels_[p] = {whole ? arena.keep(blocks.values, blocks.count * block_size) : nullptr,
                      arena.keep(blocks.chunks, blocks.count), blocks.count};
      }
      used += share - left;
    });
    beyond_cache_ = used > (Index{1} << 20);
  }

  static void list_entries(const Blocks<T>& blocks, Index r, IndexList& cols, Buffer<double>& values) {
    cols.clear();
    values.clear();
    const simd::Pack<T> negligible = simd::broadcast(static_cast<T>(1e-14));
    for (Index k = 0; k < blocks.count; ++k) {
      for (Index c = 0; c < chunk_width; c += simd::lanes<T>) {
        const T* entries = blocks.values + k * block_size + r * chunk_width + c;
        simd::for_each_lane(simd::lanes_below(negligible, simd::load(entries)), [&](Index lane) {
          cols.push_back(blocks.chunks[k] * chunk_width + c + lane);
          values.push_back(entries[lane]);
        });
      }
    }
  }

  Exponents exponents_;
  Eigen::VectorXd f_;
  Buffer<Blocks<T>> panels_;  // A streamed panel has no values, and perhaps no chunks.
  Vector<T> v_;
  Buffer<PanelBuilder<T>> builders_;
  Scatter scatter_;
  bool truncated_ = false;
  bool beyond_cache_ = false;
};

}  // namespace ot::detail
