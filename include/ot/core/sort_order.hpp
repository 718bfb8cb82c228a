// A stable sort that also says where each key came from. The leading digits of a key and its index are packed into
// one double, so that the sort of keys alone does the work; keys whose leading digits tie get another round.
#pragma once

#include <numeric>
#include <ot/core/sort.hpp>

namespace ot::detail {

/// Keeps its working memory from call to call, so each thread needs its own.
class OrderSorter {
 public:
  /// Makes sorted[k] = keys[order[k]] ascend, with ties in their given order. Throws InvalidInput on NaN.
  template <Real T>
  void sort(const T* keys, Index count, double* sorted, std::int32_t* order, int depth = 0) {
    if (count == 0) return;
    const KeyRange<T> range = key_range(keys, count);
    const double scale = 1 / (static_cast<double>(range.high) - range.low);
    const bool in_order = std::is_sorted(keys, keys + count);
    if (in_order || count <= few || depth == deepest || !std::isnormal(scale)) {
      std::iota(order, order + count, 0);
      if (!in_order) {
        std::sort(order, order + count, [keys](std::int32_t i, std::int32_t j) {
          return keys[i] < keys[j] || (keys[i] == keys[j] && i < j);
        });
      }
      for (Index k = 0; k < count; ++k) sorted[k] = keys[order[k]];
      return;
    }
    const std::uint64_t index_bits = std::bit_ceil(static_cast<std::uint64_t>(count)) - 1;
    pack(keys, count, range.low, scale, index_bits, sorted);
    sorter_.sort(sorted, count);
    for (const Range run : unpack(keys, count, index_bits, sorted, order)) {
      refine(run.size(), sorted + run.begin, order + run.begin, depth + 1);
    }
  }

 private:
  static constexpr Index few = 16;
  static constexpr int deepest = 4;

  /// Maps the keys onto [1, 2], where doubles are evenly spaced, and overwrites the last bits with the index.
  template <Real T>
  static void pack(const T* keys, Index count, double low, double scale, std::uint64_t index_bits, double* packed) {
    using Words = simd::Pack<std::uint64_t>;
    constexpr Index width = simd::lanes<double>;
    Words indices{};
    for (Index lane = 0; lane < width; ++lane) indices[lane] = static_cast<std::uint64_t>(lane);
    for (Index i = 0; i < count; i += width, indices += width) {
      T last[width]{};
      if (i + width > count) std::copy(keys + i, keys + count, last);
      const simd::Doubles position = (simd::load_doubles(i + width > count ? last : keys + i) - low) * scale + 1.0;
      const Words word = (std::bit_cast<Words>(position) & ~index_bits) | indices;
      simd::store_first(packed + i, count - i, std::bit_cast<simd::Doubles>(word));
    }
  }

  /// Replaces packed words by their keys, and returns the runs with equal leading digits that are still out of order.
  template <Real T>
  static Buffer<Range> unpack(const T* keys, Index count, std::uint64_t index_bits, double* sorted,
                              std::int32_t* order) {
    Buffer<Range> runs;
    Index run_begin = 0;
    std::uint64_t previous = 0;
    for (Index k = 0; k < count; ++k) {
      __builtin_prefetch(keys + (std::bit_cast<std::uint64_t>(sorted[std::min(k + 64, count - 1)]) & index_bits));
      const auto word = std::bit_cast<std::uint64_t>(sorted[k]);
      order[k] = static_cast<std::int32_t>(word & index_bits);
      sorted[k] = keys[order[k]];
      if ((word ^ previous) > index_bits) {
        run_begin = k;
      } else if (!runs.empty() && runs.back().begin == run_begin) {
        runs.back().end = k + 1;
      } else if (sorted[k] < sorted[k - 1]) {
        runs.push_back({run_begin, k + 1});
      }
      previous = word;
    }
    return runs;
  }

  template <Real T>
  void refine(Index count, T* sorted, std::int32_t* order, int depth) {
    const std::vector<T> keys(sorted, sorted + count);
    const std::vector<std::int32_t> origins(order, order + count);
    sort(keys.data(), count, sorted, order, depth);
    for (Index k = 0; k < count; ++k) order[k] = origins[static_cast<std::size_t>(order[k])];
  }

  KeySorter<double> sorter_;
};

/// The indices that put the keys in ascending order, ties in their given order.
template <Real T>
IndexList sorted_order(const T* keys, Index count) {
  Scratch<double> sorted(count);
  Scratch<std::int32_t> order(count);
  OrderSorter{}.sort(keys, count, sorted.data(), order.data());
  IndexList indices(count);
  std::copy_n(order.data(), count, indices.data());
  return indices;
}

}  // namespace ot::detail
