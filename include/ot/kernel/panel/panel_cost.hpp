// A cost cut into blocks of 8 rows (a panel) by 16 columns (a chunk), the unit in which kernels are stored, streamed
// and truncated. The cost's type is hidden behind one indirect call per tile.
#pragma once

#include <ot/core/simd_single.hpp>
#include <ot/core/vector_math.hpp>
#include <ot/kernel/kernel.hpp>
#include <utility>

namespace ot::detail {

inline constexpr Index panel_height = 8;
inline constexpr Index chunk_width = 16;
inline constexpr Index block_size = panel_height * chunk_width;

/// An array with signed indices.
template <class T, Index Size>
struct Fixed {
  T& operator[](Index i) { return items[i]; }
  const T& operator[](Index i) const { return items[i]; }
  T* data() { return items; }
  const T* data() const { return items; }

  T items[static_cast<std::size_t>(Size)];
};

/// One number for each row of a panel.
using PanelValues = Fixed<double, panel_height>;

/// Chunk numbers, ascending.
using Chunks = Buffer<std::int32_t>;

/// Lists the chunks that a panel must look at.
using Screen = std::function<void(Range rows, Chunks& chunks)>;

/// Makes a screen that passes at least the chunks in which some row has a Cᵢⱼ − pⱼ within `margin` of its least.
using ScreenMaker = std::function<Screen(const Eigen::VectorXd& p, double margin)>;

struct PanelCost {
  template <BoundCost C>
  explicit PanelCost(const C& cost, double work = 0.3)
      : rows(cost.rows()),
        cols(cost.cols()),
        entry_work(work),
        tile([cost](Range r, Range c, double* out, Index stride) { cost.tile(r, c, out, stride); }) {}

  [[nodiscard]] Index panels() const { return divide_up(rows, panel_height); }
  [[nodiscard]] Index chunks() const { return divide_up(cols, chunk_width); }
  [[nodiscard]] Range panel(Index p) const { return task_range(p, panel_height, rows); }
  /// Nanoseconds to evaluate one whole panel.
  [[nodiscard]] double panel_work() const { return entry_work * static_cast<double>(chunks() * block_size); }

  Index rows;
  Index cols;
  double entry_work;
  TileFunction tile;
  ScreenMaker screen_for;  ///< Empty where every chunk must be looked at.
};

/// The costs of one panel on a few chunks, side by side. Entries outside the matrix are +∞.
struct CostBatch {
  static constexpr Index most_chunks = 16;
  static constexpr Index stride = most_chunks * chunk_width + 8;

  [[nodiscard]] Index width() const { return count * chunk_width; }
  [[nodiscard]] const double* row(Index r) const { return costs.data() + r * stride; }

  alignas(64) Fixed<double, panel_height * stride> costs;
  alignas(64) Fixed<double, stride> offers;  ///< The pⱼ of its columns.
  const std::int32_t* chunks;
  Index first;  ///< The place of its first chunk in the panel's list.
  Index count;
};

/// The matrix of exponents (pⱼ − Cᵢⱼ)/ε, with pⱼ = gⱼ + ε log bⱼ.
class Exponents {
 public:
  /// Chunks that together hold less than `dropped` of every row's mass may be skipped.
  Exponents(PanelCost cost, const Eigen::VectorXd& g, const Eigen::VectorXd& b, double epsilon, double dropped)
      : Exponents(std::move(cost), g + epsilon * log_of(b), epsilon, dropped) {}

  Exponents(PanelCost cost, const Eigen::VectorXd& offers, double epsilon, double dropped)
      : cost_(std::move(cost)),
        offers_(Eigen::VectorXd::Constant(cost_.chunks() * chunk_width, -infinity)),
        epsilon_(epsilon) {
    offers_.head(cost_.cols) = offers;
    if (const ScreenMaker make = std::exchange(cost_.screen_for, {}); make && dropped > 0) {
      screen_ = make(offers, epsilon * std::log(static_cast<double>(cost_.cols) / dropped));
      if (!screen_pays()) screen_ = {};
    }
  }

  [[nodiscard]] const PanelCost& cost() const { return cost_; }
  [[nodiscard]] double epsilon() const { return epsilon_; }

  /// The chunks that matter to a panel.
  void list_chunks(Range rows, Chunks& chunks) const {
    if (screen_) return screen_(rows, chunks);
    chunks.resize(cost_.chunks());
    for (Index c = 0; c < chunks.size(); ++c) chunks[c] = static_cast<std::int32_t>(c);
  }

  template <std::invocable<const CostBatch&> Visit>
  void for_each_batch(Range rows, const Chunks& chunks, const Visit& visit) const {
    CostBatch batch;
    for (batch.first = 0; batch.first < chunks.size(); batch.first += CostBatch::most_chunks) {
      batch.chunks = &chunks[batch.first];
      batch.count = std::min(CostBatch::most_chunks, chunks.size() - batch.first);
      load(rows, batch);
      visit(batch);
    }
  }

 private:
  /// Judged on a few panels: finding a chunk takes about half as long as evaluating it.
  [[nodiscard]] bool screen_pays() const {
    constexpr Index trials = 16;
    Chunks chunks;
    Index passed = 0;
    for (Index trial = 0; trial < trials; ++trial) {
      screen_(cost_.panel(trial * cost_.panels() / trials), chunks);
      passed += chunks.size();
    }
    return 4 * passed < 3 * trials * cost_.chunks();
  }

  void load(Range rows, CostBatch& batch) const {
    for (Index k = 0, next = 1; k < batch.count; k = next++) {
      while (next < batch.count && batch.chunks[next] == batch.chunks[next - 1] + 1) ++next;
      const Index first = batch.chunks[k] * chunk_width;
      const Index width = (next - k) * chunk_width;
      const Index inside = std::min(width, cost_.cols - first);
      double* out = batch.costs.data() + k * chunk_width;
      for (Index r = 0; r < panel_height && inside < width; ++r) {
        std::fill_n(out + r * CostBatch::stride + width - chunk_width, chunk_width, infinity);
      }
      cost_.tile(rows, {first, first + inside}, out, CostBatch::stride);
      for (Index c = 0; c < width; c += simd::lanes<double>) {
        simd::store(&batch.offers[k * chunk_width + c], simd::load(&offers_[first + c]));
      }
    }
    for (Index r = rows.size(); r < panel_height; ++r) {
      std::fill_n(&batch.costs[r * CostBatch::stride], batch.width(), infinity);
    }
  }

  PanelCost cost_;
  Eigen::VectorXd offers_;
  double epsilon_;
  Screen screen_;
};

}  // namespace ot::detail
