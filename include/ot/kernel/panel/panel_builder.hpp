// One thread's workspace for computing the blocks of a panel from the cost.
#pragma once

#include <ot/kernel/panel/blocks.hpp>

namespace ot::detail {

template <Real T>
class PanelBuilder {
 public:
  /// The blocks of K, for rows whose soft minima f are known. They last until the next call. The chunks are
  /// those of `pattern`, if it has any.
  Blocks<T> stream(const Exponents& exponents, Range rows, const double* f, const Blocks<T>& pattern) {
    PanelValues shifts{};
    std::copy_n(f, rows.size(), shifts.data());
    T* values = prepare(exponents, rows, pattern);
    exponents.for_each_batch(rows, chunks_, [&](const CostBatch& batch) {
      exponentiate(batch, shifts, exponents.epsilon(), values + batch.first * block_size);
    });
    return {values, chunks_.data(), chunks_.size()};
  }

  /// Writes the soft minimum of each row to f, in one pass over the cost: each batch is shifted by the least
  /// exponent so far.
  void soften(const Exponents& exponents, Range rows, double* f) {
    const double epsilon = exponents.epsilon();
    T* values = prepare(exponents, rows);
    PanelValues least;
    std::fill_n(least.data(), panel_height, unreachable);
    parts_.clear();
    exponents.for_each_batch(rows, chunks_, [&](const CostBatch& batch) {
      lower_to_minima(batch, least);
      parts_.push_back({least, exponentiate(batch, least, epsilon, values + batch.first * block_size)});
    });
    for (Index r = 0; r < rows.size(); r += simd::lanes<double>) {
      simd::Doubles total{};
      for (Part& part : parts_) {
        const simd::Doubles factor = simd::exp((simd::load(&least[r]) - simd::load(&part.factors[r])) * (1 / epsilon));
        total += factor * simd::load(&part.sums[r]);
        simd::store(&part.factors[r], factor);
      }
      total = total > 0.0 ? total : simd::broadcast(1.0);
      for (Part& part : parts_) simd::store(&part.factors[r], simd::load(&part.factors[r]) / total);
      simd::store_first(f + r, rows.size() - r, simd::load(&least[r]) - epsilon * simd::log(total));
    }
    for (Part& part : parts_) std::fill_n(part.factors.data() + rows.size(), panel_height - rows.size(), 0);
  }

  /// After soften(): the blocks of K, less those that together hold at most `dropped` of a row. The mass of column j
  /// counts row_share · rarity[j] times if that is more than once, so that light columns keep their few entries.
  Blocks<T> truncate(double dropped, double row_share, const T* rarity) {
    // Most negligible blocks are far below the threshold, so it can be several times an even share of the allowance.
    double allowance = dropped * panel_height;
    const double threshold = 8 * allowance / static_cast<double>(chunks_.size() + 8);
    T* values = aligned_values();
    Index kept = 0;
    Fixed<simd::Pack<T>, panel_height> factors{};
    for (Index k = 0; k < chunks_.size(); ++k) {
      for (Index r = 0; r < panel_height && k % CostBatch::most_chunks == 0; ++r) {
        const double factor = parts_[k / CostBatch::most_chunks].factors[r];
        factors[r] = simd::broadcast(static_cast<T>(factor < std::numeric_limits<T>::min() ? 0 : factor));
      }
      simd::Pack<T> weight{};
      for (Index c = 0; c < chunk_width; c += simd::lanes<T>) {
        simd::Pack<T> mass{};
#pragma GCC unroll 8
        for (Index r = 0; r < panel_height; ++r) {
          simd::Pack<T> value = simd::load(values + k * block_size + r * chunk_width + c) * factors[r];
          value = value < smallest_entry ? simd::Pack<T>{} : value;
          simd::store(values + kept * block_size + r * chunk_width + c, value);
          mass += value;
        }
        const simd::Pack<T> times = static_cast<T>(row_share) * simd::load(rarity + chunks_[k] * chunk_width + c);
        weight += mass * simd::max(times, simd::broadcast(T{1}));
      }
      chunks_[kept] = chunks_[k];
      const double loss = simd::sum(weight);
      const bool keep = loss > std::min(threshold, allowance);
      kept += keep ? 1 : 0;
      allowance -= keep ? 0 : loss;
    }
    return {values, chunks_.data(), kept};
  }

  /// How many chunks the last panel had to look at.
  [[nodiscard]] Index candidates() const { return chunks_.size(); }

 private:
  /// Smaller entries would make denormal products, which are slow.
  static constexpr T smallest_entry = std::same_as<T, float> ? T{1e-30F} : static_cast<T>(1e-200);

  /// One batch: its shifts, later replaced by the factors that normalise it, and its row sums.
  struct Part {
    PanelValues factors;
    PanelValues sums;
  };
  struct alignas(64) Block {
    Fixed<T, block_size> values;
  };

  T* aligned_values() { return blocks_[0].values.data(); }

  T* prepare(const Exponents& exponents, Range rows, const Blocks<T>& pattern = {}) {
    if (pattern.chunks == nullptr) {
      exponents.list_chunks(rows, chunks_);
    } else {
      chunks_.resize(pattern.count);
      std::copy_n(pattern.chunks, pattern.count, chunks_.data());
    }
    if (blocks_.size() <= chunks_.size()) blocks_.resize(chunks_.size() + 1);
    return aligned_values();
  }

  Chunks chunks_;
  Buffer<Block> blocks_;
  Buffer<Part> parts_;
};

/// −ε log Σⱼ bⱼ exp((gⱼ − Cᵢⱼ)/ε) for every row, with entries of type T.
template <Real T>
Eigen::VectorXd row_softmin(const PanelCost& cost, const Eigen::VectorXd& g, const Eigen::VectorXd& b, double epsilon) {
  const Exponents exponents(cost, g, b, epsilon, std::same_as<T, float> ? 1e-2 : 1e-14);
  Eigen::VectorXd f(cost.rows);
  Buffer<PanelBuilder<T>> builders(worker_count());
  parallel_for(divide_up(cost.panels(), 8), cost.panel_work() * static_cast<double>(cost.panels()),
               [&](Index task, Index worker) {
                 const Range panels = task_range(task, 8, cost.panels());
                 for (Index p = panels.begin; p < panels.end; ++p) {
                   builders[worker].soften(exponents, cost.panel(p), &f[p * panel_height]);
                 }
               });
  return f;
}

}  // namespace ot::detail
