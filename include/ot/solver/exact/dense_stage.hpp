// The simplex on a problem small enough to keep its whole matrix in cache: each round prices every pair with SIMD.
// It uses no threads, and allocates nothing once its buffers have grown.
#pragma once

#include <ot/core/simd.hpp>
#include <ot/solver/exact/greedy.hpp>
#include <ot/solver/exact/rounds.hpp>

namespace ot::detail {

class DenseStage {
 public:
  static bool suits(Index rows, Index cols) { return rows * cols <= Index{160} * 160 && std::max(rows, cols) <= 1000; }

  /// Copies the costs, and returns a first basis; it keeps what it can of the `earlier` plan.
  template <CostEntries Entries>
  Edges& start(const BothSides<Side>& sides, const Entries& entries, const Edges& earlier) {
    rows_ = sides[row_side].nodes();
    cols_ = sides[col_side].nodes();
    stride_ = round_up(cols_, simd::lanes<float>);
    matrix_.reserve(rows_ * stride_);
    const Index points = sides[col_side].points();
    for (Index i = 0; i < rows_; ++i) {
      double* row = &matrix_[i * stride_];
      Index j = 0;
      if (i < sides[row_side].points()) {
        for (; j < points; ++j) row[j] = entries(i, j);
      }
      for (; j < cols_; ++j) row[j] = node_cost(sides, entries, i, j);
      for (; j < stride_; ++j) row[j] = infinity;
    }
    greedy_.reset(sides);
    if (!earlier.empty()) greedy_.follow(earlier);
    fill_cheapest_first();
    greedy_.complete([&](Index i, Index j) { return cost(i, j); }, {});
    return greedy_.edges();
  }

  [[nodiscard]] double cost(Index i, Index j) const { return matrix_[i * stride_ + j]; }

  void optimise(Basis& basis, const RoundMonitor& monitor) {
    for (bool improved = true; improved && !monitor.interrupted(); monitor.count(basis)) {
      improved = measure_excesses(basis) && sweep(basis) > 0;
    }
  }

  /// Lowers each row's potential to its least reduced cost, and says whether any moved.
  bool make_feasible(Buffer<double>& potentials) {
    std::copy_n(&potentials[rows_], cols_, g_.data());
    bool lowered = false;
    for (Index i = 0; i < rows_; ++i) {
      const double value = cheapest(i).first;
      lowered = lowered || value < potentials[i];
      potentials[i] = std::min(potentials[i], value);
    }
    return lowered;
  }

  /// This stage holds no arcs of its own.
  static void restore_costs() {}

 private:
  static constexpr Index width = simd::lanes<double>;

  /// The least Cᵢⱼ − gⱼ of a row, and its column.
  [[nodiscard]] std::pair<double, Index> cheapest(Index i) const {
    const double* row = &matrix_[i * stride_];
    simd::Doubles least = simd::load(row) - simd::load(g_.data());
    simd::Pack<std::int64_t> packs{};
    for (Index j = width; j < stride_; j += width) {
      const simd::Doubles values = simd::load(row + j) - simd::load(&g_[j]);
      packs = values < least ? simd::broadcast<std::int64_t>(j) : packs;
      least = simd::min(values, least);
    }
    const double value = simd::lowest(least);
    const Index lane = std::countr_one(simd::lanes_below(simd::broadcast(value), least));
    return {value, packs[lane] + lane};
  }

  /// Stores f + g − C for fresh potentials, unless no pair is violated.
  bool measure_excesses(Basis& basis) {
    basis.refresh_potentials();
    basis.lowered_potentials(lowered_);
    std::copy_n(&lowered_[rows_], cols_, g_.data());
    const auto excess = [&](Index i, Index j) {
      return simd::load(&g_[j]) + lowered_[i] - simd::load(&matrix_[i * stride_ + j]);
    };
    simd::Doubles worst{};
    for (Index i = 0; i < rows_; ++i) {
      simd::Doubles row = excess(i, 0);
      for (Index j = width; j < stride_; j += width) row = simd::max(row, excess(i, j));
      worst = simd::max(worst, row);
    }
    const double unit = simd::highest(worst);
    if (unit < std::numeric_limits<double>::min()) return false;
    live_.reset(basis, unit);
    const double scale = 1 / unit;
    float* excesses = excesses_.reserve(rows_ * stride_);
    for (Index i = 0; i < rows_; ++i) {
      for (Index j = 0; j < stride_; j += width) {
        simd::store_doubles(excesses + i * stride_ + j, simd::max(excess(i, j) * scale, simd::broadcast(-1e30)));
      }
    }
    return true;
  }

  /// Pivots on the worst pair of a few rows at a time, until a pass over all rows finds none. The root is a row, so the
  /// rows are the even nodes.
  Index sweep(Basis& basis) {
    const Index group = 8;
    const Index groups = divide_up(rows_, group);
    Index pivots = 0;
    for (Index k = 0, idle = 0; idle < groups; k = k + 1 == groups ? 0 : k + 1) {
      const auto [i, j] = worst_in(task_range(k, group, rows_));
      ++idle;
      if (i < 0) continue;
      Arc arc{static_cast<Node>(i), static_cast<Node>(rows_ + j), cost(i, j)};
      const bool entered = live_.pivot(basis, arc) > 0;
      excesses_[i * stride_ + j] = live_.drifts()[rows_ + j] - live_.drifts()[i];
      pivots += static_cast<Index>(entered);
      idle = 0;
    }
    return pivots;
  }

  /// The row is −1 if no pair is violated. Positive floats sort like integers, so a position can ride in their low
  /// bits.
  [[nodiscard]] std::pair<Index, Index> worst_in(Range rows) const {
    using Words = simd::Pack<std::int32_t>;
    constexpr std::int32_t positions = 1 << 14;
    const float* drifts = live_.drifts();
    Words worst{};
    Words position = simd::lane_numbers<std::int32_t>();
    for (Index j = 0; j < stride_; j += simd::lanes<float>) {
      const simd::Floats col_drifts = simd::load(drifts + rows_ + j);
      for (Index i = rows.begin; i < rows.end; ++i, position += static_cast<std::int32_t>(simd::lanes<float>)) {
        const simd::Floats excess = simd::load(&excesses_[i * stride_ + j]) + (drifts[i] - col_drifts);
        const Words tagged = (std::bit_cast<Words>(excess) & -positions) | position;
        worst = tagged > worst ? tagged : worst;
      }
    }
    const auto best = std::bit_cast<std::int32_t>(simd::highest(std::bit_cast<simd::Floats>(worst)));
    if (std::bit_cast<float>(best & -positions) <= live_.noise()) return {-1, 0};
    const auto pack = static_cast<std::uint32_t>(best % positions / simd::lanes<float>);
    const auto height = static_cast<std::uint32_t>(rows.size());
    return {rows.begin + pack % height, pack / height * simd::lanes<float> + best % simd::lanes<float>};
  }

  /// Removes row and column offsets from the costs, then lets each row in turn take its cheapest open columns.
  void fill_cheapest_first() {
    g_.assign(stride_, 0);
    offsets_.assign(stride_, forbidding_cost);
    for (Index i = 0; i < rows_; ++i) {
      const double least = std::min(cheapest(i).first, forbidding_cost);
      for (Index j = 0; j < stride_; j += width) {
        simd::store(&offsets_[j], simd::min(simd::load(&matrix_[i * stride_ + j]) - least, simd::load(&offsets_[j])));
      }
    }
    for (Index j = 0; j < cols_; ++j) g_[j] = greedy_.open(col_side, j) ? offsets_[j] : -infinity;
    for (Index i = 0; i < rows_; ++i) {
      while (greedy_.open(row_side, i)) {
        const auto [value, j] = cheapest(i);
        if (value == infinity) break;
        greedy_.fill(pair_at(i, j, cost(i, j)));
        if (!greedy_.open(col_side, j)) g_[j] = -infinity;
      }
    }
  }

  Index rows_ = 0;
  Index cols_ = 0;
  Index stride_ = 0;
  Scratch<double> matrix_;
  Buffer<double> g_;
  Buffer<double> offsets_;
  Buffer<double> lowered_;
  Scratch<float> excesses_;
  Greedy greedy_;
  LivePotentials live_;
};

}  // namespace ot::detail
