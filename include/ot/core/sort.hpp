// The library's sort. Keys are dealt into buckets by value until no bucket holds more than half a window of different
// keys; two passes of SIMD sorting networks, over windows offset by half, then finish it without a branch.
#pragma once

#include <array>
#include <ot/core/error.hpp>
#include <ot/core/scratch.hpp>
#include <ot/core/simd_network.hpp>

namespace ot::detail {

template <Real T>
struct KeyRange {
  T low;
  T high;
};

template <Real T>
[[noreturn]] void reject_nan(const T* keys, Index count) {
  const T* bad = std::find_if(keys, keys + count, [](T key) { return std::isnan(key); });
  reject("sort: keys[", bad - keys, "] is NaN: only numbers can be put in order");
}

/// The extremes of at least one key. Throws InvalidInput on NaN, which has no place in an order.
template <Real T>
KeyRange<T> key_range(const T* keys, Index count) {
  constexpr Index width = simd::lanes<T>;
  simd::Pack<T> low = simd::broadcast(keys[0]);
  simd::Pack<T> high = low;
  simd::Pack<T> magnitudes{};  // Their sum is NaN only if a key is.
  for (Index i = 0; i < count; i += 2 * width) {
    const auto first = simd::load_first(keys + i, count - i, keys[0]);
    const auto second = i + width < count ? simd::load_first(keys + i + width, count - i - width, keys[0]) : first;
    low = simd::min(low, simd::min(first, second));
    high = simd::max(high, simd::max(first, second));
    magnitudes += simd::abs(first) + simd::abs(second);
  }
  if (std::isnan(simd::sum(magnitudes))) reject_nan(keys, count);
  return {simd::lowest(low), simd::highest(high)};
}

/// Sorts keys alone. It keeps its working memory from call to call, so each thread needs its own.
template <Real T>
class KeySorter {
 public:
  /// Sorts fewer than 2³¹ keys in place. A NaN throws InvalidInput before any key has moved.
  void sort(T* keys, Index count) {
    if (count == 0) return;
    const KeyRange<T> range = likely_range(keys, count);
    if (count <= half_window) return std::sort(keys, keys + count);
    const Index padded = round_up(count, group) + half_window;
    T* dealt = dealt_.reserve(padded);
    deal(keys, dealt, count, range, 0);
    std::fill(dealt + count, dealt + padded, std::numeric_limits<T>::infinity());
    finish(dealt, keys, count);
  }

 private:
  static constexpr Index half_window = simd::window_size / 2;
  static constexpr Index group = simd::window_size * simd::lanes<T>;
  static constexpr std::size_t deepest = 8;

  struct Level {
    Scratch<std::uint32_t> cursors;
    Buffer<Range> crowded;
  };

  /// The range of a sample, where that will do: it saves a pass, and outliers cannot stretch the buckets.
  static KeyRange<T> likely_range(const T* keys, Index count) {
    KeyRange<T> range{keys[0], keys[0]};
    for (Index k = 1; count >= 8192 && k <= 256; ++k) {
      const T key = keys[k * (count - 1) / 256];
      range = {std::min(range.low, key), std::max(range.high, key)};
    }
    const double width = range.high - range.low;
    return width > 1e-25 && width < 1e25 ? range : key_range(keys, count);
  }

  /// Beyond the cache a first round writes to few places at once. Later rounds see nearly even densities.
  static Index bucket_count(Index count, std::size_t depth) {
    if (count > 400'000) return 1024;
    return count / (depth == 0 ? 4 : 6) + 2;
  }

  /// Calls visit(key, bucket) for each key; the bucket never decreases as the key grows. False if a key is NaN.
  template <class Visit>
  static bool for_each_bucket(const T* keys, Index count, T low, T scale, Index last, const Visit& visit) {
    using Buckets = typename simd::VectorOf<std::int32_t, simd::lanes<T> * sizeof(std::int32_t)>::Type;
    constexpr Index block = 256;
    std::int32_t buckets[block];
    simd::Pack<T> magnitudes{};
    for (Index first = 0; first < count; first += block) {
      const Index size = std::min(block, count - first);
      for (Index k = 0; k < size; k += simd::lanes<T>) {
        const auto place = (simd::load_first(keys + first + k, size - k, low) - low) * scale;
        const auto clamped = simd::min(simd::max(place, simd::Pack<T>{}), simd::broadcast(static_cast<T>(last)));
        const Buckets found = __builtin_convertvector(clamped, Buckets);
        magnitudes += simd::abs(place);
        std::memcpy(buckets + k, &found, sizeof found);
      }
      Index k = 0;
      for (; k + 8 <= size; k += 8) {
        __builtin_prefetch(keys + std::min(first + k + 2 * block, count - 1));
#pragma GCC unroll 8
        for (Index q = k; q < k + 8; ++q) visit(keys[first + q], buckets[q]);
      }
      for (; k < size; ++k) visit(keys[first + k], buckets[k]);
    }
    return !std::isnan(simd::sum(magnitudes));
  }

  /// Writes the keys bucket by bucket to `to`, and uses `from` as scratch space.
  void deal(T* from, T* to, Index count, KeyRange<T> range, std::size_t depth) {
    const Index buckets = bucket_count(count, depth);
    const T scale = static_cast<T>(buckets - 1) / (range.high - range.low);
    // Equal keys, infinite ones, and keys spread over hundreds of magnitudes cannot be told apart by interpolation.
    if (!std::isnormal(scale) || depth == deepest) {
      std::copy_n(from, count, to);
      if (range.low < range.high) std::sort(to, to + count);
      return;
    }
    Level& level = levels_[depth];
    std::uint32_t* cursors = level.cursors.reserve(buckets);
    std::fill_n(cursors, buckets, 0U);
    const auto tally = [cursors](T, std::int32_t bucket) { ++cursors[bucket]; };
    if (!for_each_bucket(from, count, range.low, scale, buckets - 1, tally)) reject_nan(from, count);

    level.crowded.clear();
    std::uint32_t start = 0;
#pragma GCC unroll 4
    for (Index bucket = 0; bucket < buckets; ++bucket) {
      const std::uint32_t size = std::exchange(cursors[bucket], start);
      if (size > half_window + 1) [[unlikely]] {
        level.crowded.push_back({start, start + size});
      }
      start += size;
    }
    for_each_bucket(from, count, range.low, scale, buckets - 1,
                    [to, cursors](T key, std::int32_t bucket) { to[cursors[bucket]++] = key; });

    for (const Range bucket : level.crowded) {
      std::copy_n(to + bucket.begin, bucket.size(), from);
      deal(from, to + bucket.begin, bucket.size(), key_range(from, bucket.size()), depth + 1);
    }
  }

  /// Every unsorted bucket lies within a window of the first pass or of the second.
  static void finish(T* dealt, T* sorted, Index count) {
    simd::sort_windows<false>(dealt, dealt);
    std::copy_n(dealt, half_window, sorted);
    for (Index first = half_window; first < count; first += group) {
      const Index next = first - half_window + group;
      if (next < count) simd::sort_windows<false>(dealt + next, dealt + next);
      const bool whole = first + group <= count;
      simd::sort_windows<true>(dealt + first, (whole ? sorted : dealt) + first);
      if (!whole) std::copy(dealt + first, dealt + count, sorted + first);
    }
  }

  Scratch<T> dealt_;
  std::array<Level, deepest> levels_;
};

}  // namespace ot::detail
