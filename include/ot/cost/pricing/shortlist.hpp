// The lowest values seen so far by each row of a pack. One row sits in each SIMD lane, and insertion has no branches.
#pragma once

#include <array>
#include <ot/core/simd.hpp>
#include <ot/cost/pricing/pricing.hpp>

namespace ot::detail {

class Shortlist {
 public:
  static constexpr Index width = simd::lanes<double>;

  /// Starts afresh on the rows from `first_row`, with the arguments of Pricing::below.
  void reset(const Eigen::VectorXd& f, Index first_row, Index most) {
    first_row_ = first_row;
    most_ = static_cast<std::size_t>(most);
    limit_ =
        simd::load_first(f.data() + std::min(first_row, f.size()), std::max<Index>(f.size() - first_row, 0), -infinity);
    for (std::size_t k = 0; k < most_; ++k) slots_[k] = {limit_, simd::broadcast(-1.0)};
    unranked_.clear();
  }

  /// Only values below this can still enter.
  [[nodiscard]] simd::Doubles limit() const { return limit_; }

  /// Offers Cᵢⱼ − gⱼ of one column for every row.
  void offer(simd::Doubles values, Index col) {
    const unsigned entering = simd::lanes_below(values, limit_);
    if (entering == 0) return;
    if (most_ == 0) return keep(entering, col);
    simd::Doubles cols = simd::broadcast(static_cast<double>(col));
    for (std::size_t k = 0; k < most_; ++k) {
      const Slot held = slots_[k];
      const auto lower = values < held.values;
      limit_ = simd::min(values, held.values);
      slots_[k] = {limit_, lower ? cols : held.cols};
      cols = lower ? held.cols : cols;
      values = lower ? held.values : values;
    }
  }

  /// Appends the pairs, row by row, without their costs.
  void flush(Pairs& pairs) const {
    if (most_ > 0 && simd::lanes_below(simd::broadcast(-1.0), slots_[0].cols) == 0) return;
    for (Index lane = 0; lane < width; ++lane) {
      for (std::size_t k = 0; k < most_ && slots_[k].cols[lane] >= 0; ++k) {
        pairs.push_back(pair_at(first_row_ + lane, static_cast<Index>(slots_[k].cols[lane]), 0.0));
      }
      for (const Hit& hit : unranked_) {
        if (((hit.lanes >> lane) & 1U) != 0) pairs.push_back(pair_at(first_row_ + lane, hit.col, 0.0));
      }
    }
  }

 private:
  struct Slot {
    simd::Doubles values;
    simd::Doubles cols;
  };
  struct Hit {
    unsigned lanes;
    std::int32_t col;
  };

  [[gnu::noinline]] void keep(unsigned lanes, Index col) {
    unranked_.push_back({lanes, static_cast<std::int32_t>(col)});
  }

  simd::Doubles limit_{};
  std::size_t most_ = 0;
  Index first_row_ = 0;
  Buffer<Hit> unranked_;
  std::array<Slot, Pricing::longest_shortlist> slots_{};
};

template <CostEntries C>
void fill_costs(const C& cost, Pairs& pairs) {
  for (Pair& pair : pairs) pair.cost = cost(pair.row, pair.col);
}

}  // namespace ot::detail
