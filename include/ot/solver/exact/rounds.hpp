// The simplex on a pool of arcs, in rounds: refresh the potentials, take the worst arc of each group, and try those in
// order. Potentials go stale within a round, which is harmless, since each pivot checks its own cycle.
#pragma once

#include <ot/core/driver.hpp>
#include <ot/core/sort.hpp>
#include <ot/solver/exact/live_sweeps.hpp>
#include <ot/solver/exact/skeleton.hpp>

namespace ot::detail {

/// Reports each round to the driver. Without a driver it never stops anything.
struct RoundMonitor {
  Driver* driver = nullptr;
  MassScale scale;

  [[nodiscard]] bool interrupted() const { return driver != nullptr && driver->interrupted(); }

  void count(const Basis& basis) const {
    if (driver == nullptr) return;
    driver->proceed({.marginal_error = 0, .objective = driver->observed() ? basis.objective(scale) : infinity});
  }
};

class Rounds {
 public:
  /// Trees of up to `live_nodes` nodes keep their potentials current instead.
  explicit Rounds(Index live_nodes = 3000) : live_nodes_(live_nodes) {}

  /// Pivots until a round over the whole pool makes at most `enough` pivots. Returns how many were made in all.
  Index run(Basis& basis, Arcs& pool, Index enough, const RoundMonitor& monitor) {
    // One refresh costs as much as keeping the potentials current through a few dozen pivots.
    constexpr Index few = 3 * simd::lanes<float>;
    const bool small = basis.nodes() <= live_nodes_;
    Index total = 0;
    for (bool live = small, more = true; more && !monitor.interrupted();) {
      // Most of the pool is far from tight, and stays so for a while: the work is done on its active part.
      if (live) {
        basis.refresh_potentials();
        choose_active(basis.potentials(), pool);
        const auto [pivots, overrun] = live_.run(basis, active_, small ? Count::unlimited : 2 * few);
        monitor.count(basis);
        total += pivots;
        more = pivots > enough || (overrun && pivots > 0);
        live = !overrun;
      } else {
        Index pivots = round(basis, pool, 64, monitor);
        total += pivots;
        if (pivots <= enough) break;
        live = is_large(basis) && pivots < few;
        if (live) continue;
        choose_active(basis.potentials(), pool);
        for (Index k = 0; k < 8 && pivots > enough && !monitor.interrupted(); ++k) {
          pivots = round(basis, active_, is_large(basis) ? 8 : 16, monitor);
          total += pivots;
        }
      }
      for (Index k = 0; k < active_.size(); ++k) pool[origins_[k]] = active_[k];
    }
    return total;
  }

 private:
  static constexpr Index largest_group = 256;

  static bool is_large(const Basis& basis) { return basis.nodes() > 24'000; }

  Index round(Basis& basis, Arcs& arcs, Index group, const RoundMonitor& monitor) {
    basis.refresh_potentials();
    choose_candidates(basis.potentials(), arcs, group);
    Index pivots = 0;
    const Index batches = divide_up(candidates_.size(), std::max<Index>(1024, basis.nodes() / 100));
    for (Index k = 0; k < batches; ++k) {
      const Range range = task_range(k, divide_up(candidates_.size(), batches), candidates_.size());
      batch_.clear();
      for (Index c = range.begin; c < range.end; ++c) {
        batch_.push_back(&arcs[static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(candidates_[c]))]);
      }
      if (is_large(basis) && batch_.size() >= 64) {
        pivots += skeleton_.pivot(basis, batch_);
      } else {
        for (Arc* arc : batch_) pivots += basis.pivot(*arc) ? 1 : 0;
      }
    }
    monitor.count(basis);
    return pivots;
  }

  /// The bits of positive doubles sort like integers, so a position can ride in the lowest ones.
  void choose_candidates(const Buffer<double>& potentials, const Arcs& arcs, Index group) {
    candidates_.resize(divide_up(arcs.size(), group));
    // The work is understated: there are many rounds, and waking threads for a short one is a risk on a busy machine.
    parallel_ranges(candidates_.size(), 4096 / group, 0.05 * static_cast<double>(group), [&](Range groups) {
      for (Index k = groups.begin; k < groups.end; ++k) {
        const Range range = task_range(k, group, arcs.size());
        std::int64_t worst = 0;
        for (Index a = range.begin; a < range.end; ++a) {
          const double excess = potentials[arcs[a].from] + potentials[arcs[a].to] - arcs[a].cost;
          worst = std::max(worst, (std::bit_cast<std::int64_t>(excess) & -largest_group) | (a - range.begin));
        }
        const Index a = range.begin + worst % largest_group;
        const double noise =
            8 * machine_epsilon * (std::abs(potentials[arcs[a].from]) + std::abs(potentials[arcs[a].to]));
        const bool violated = std::bit_cast<double>(worst & -largest_group) > noise;
        candidates_[k] = violated ? -std::bit_cast<double>((worst >> 32 << 32) | a) : 0;
      }
    });
    std::erase(candidates_, 0.0);
    sorter_.sort(candidates_.data(), candidates_.size());
  }

  /// The arcs whose reduced cost is small beside that of their neighbours in the pool.
  void choose_active(const Buffer<double>& potentials, const Arcs& pool) {
    constexpr Index group = 64;
    origins_.resize(pool.size());
    Index count = 0;
    std::array<double, group> storage{};
    for (Index k = 0; k < divide_up(pool.size(), group); ++k) {
      const Range range = task_range(k, group, pool.size());
      double* reduced = storage.data();
      double sum = 0;
      for (Index a = range.begin; a < range.end; ++a) {
        sum += std::abs(*reduced++ = pool[a].cost - potentials[pool[a].from] - potentials[pool[a].to]);
      }
      const double near = sum * 0.18 / static_cast<double>(range.size());
      reduced = storage.data();
      for (Index a = range.begin; a < range.end; ++a) {
        origins_[count] = static_cast<std::uint32_t>(a);
        count += static_cast<Index>(*reduced++ < near);
      }
    }
    active_.resize(count);
    for (Index k = 0; k < count; ++k) active_[k] = pool[origins_[k]];
  }

  Index live_nodes_;
  Buffer<double> candidates_;  // Minus the violation, with the arc's position in the low half.
  KeySorter<double> sorter_;
  Buffer<Arc*> batch_;
  Skeleton skeleton_;
  LiveSweeps live_;
  Arcs active_;
  Buffer<std::uint32_t> origins_;
};

}  // namespace ot::detail
