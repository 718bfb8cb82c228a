// Transposition of packs, and Batcher's sorting networks run on one window of keys in each lane.
#pragma once

#include <array>
#include <ot/core/simd.hpp>

namespace ot::detail::simd {

/// Interleaves the lanes of a and b, from lane `First` on.
template <std::size_t First, RealPack P, std::size_t... K>
[[gnu::always_inline]] inline P interleave(P a, P b, std::index_sequence<K...>) {
  return __builtin_shufflevector(a, b, (First + K / 2 + K % 2 * sizeof...(K))...);
}

/// Transposes the square that lanes<T> packs form.
template <RealPack P>
[[gnu::always_inline]] inline void transpose(P* rows) {
  constexpr auto width = static_cast<std::size_t>(lanes<Lane<P>>);
  constexpr int rounds = std::countr_zero(width);
#pragma GCC unroll 4
  for (int round = 0; round < rounds; ++round) {
    P mixed[width];
#pragma GCC unroll 8
    for (std::size_t k = 0; k < width / 2; ++k) {
      mixed[2 * k] = interleave<0>(rows[k], rows[k + width / 2], std::make_index_sequence<width>{});
      mixed[2 * k + 1] = interleave<width / 2>(rows[k], rows[k + width / 2], std::make_index_sequence<width>{});
    }
#pragma GCC unroll 16
    for (std::size_t k = 0; k < width; ++k) rows[k] = mixed[k];
  }
}

inline constexpr int window_size = 32;

/// The comparisons of an odd-even merge sort.
struct Network {
  int low[window_size * 6]{};
  int high[window_size * 6]{};
  int size = 0;

  constexpr void compare(int first, int second) {
    low[size] = first;
    high[size++] = second;
  }

  /// Merges the two sorted halves of every `step`-th position among `count`.
  constexpr void merge(int first, int count, int step) {
    if (2 * step >= count) return compare(first, first + step);
    merge(first, count, 2 * step);
    merge(first + step, count, 2 * step);
    for (int k = first + step; k + step < first + count; k += 2 * step) compare(k, k + step);
  }

  constexpr void sort(int first, int count) {
    if (count == 1) return;
    sort(first, count / 2);
    sort(first + count / 2, count / 2);
    merge(first, count, 1);
  }
};

template <bool HalvesSorted>
inline constexpr Network window_network = [] {
  Network network;
  HalvesSorted ? network.merge(0, window_size, 1) : network.sort(0, window_size);
  return network;
}();

/// Sorts each of lanes<T> consecutive windows. `to` may be `from`.
template <bool HalvesSorted, Real T>
[[gnu::noinline]] void sort_windows(const T* from, T* to) {
  constexpr const Network& network = window_network<HalvesSorted>;
  Pack<T> keys[window_size];
#pragma GCC unroll 16
  for (Index first = 0; first < window_size; first += lanes<T>) {
#pragma GCC unroll 16
    for (Index k = 0; k < lanes<T>; ++k) keys[first + k] = load(from + k * window_size + first);
    transpose(keys + first);
  }
#pragma GCC unroll 192
  for (int k = 0; k < network.size; ++k) {
    const Pack<T> a = keys[network.low[k]];
    const Pack<T> b = keys[network.high[k]];
    keys[network.low[k]] = simd::min(a, b);
    keys[network.high[k]] = simd::max(b, a);
  }
#pragma GCC unroll 16
  for (Index first = 0; first < window_size; first += lanes<T>) {
    transpose(keys + first);
#pragma GCC unroll 16
    for (Index k = 0; k < lanes<T>; ++k) store(to + k * window_size + first, keys[first + k]);
  }
}

}  // namespace ot::detail::simd
