// The widest SIMD register of the target, as a GCC/Clang vector: arithmetic, comparisons, `mask ? a : b` and
// `pack[lane]` come from the compiler, and scalars broadcast. This header adds the rest.
#pragma once

#include <bit>
#include <cstring>
#include <ot/core/scalar.hpp>
#include <utility>

#ifdef __SSE2__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace ot::detail::simd {

#ifdef __AVX512F__
inline constexpr int register_bytes = 64;
#elif defined(__AVX__)
inline constexpr int register_bytes = 32;
#else
inline constexpr int register_bytes = 16;
#endif

template <class T, int Bytes>
struct VectorOf {
  using Type [[gnu::vector_size(Bytes)]] = T;
};

template <class T>
using Pack = typename VectorOf<T, register_bytes>::Type;
using Doubles = Pack<double>;
using Floats = Pack<float>;

template <class T>
inline constexpr Index lanes = register_bytes / static_cast<Index>(sizeof(T));

template <class P>
concept RealPack = std::same_as<P, Doubles> || std::same_as<P, Floats>;

/// A pack or a plain number: formulas written for one serve the other.
template <class V>
concept Value = RealPack<V> || Real<V>;

template <RealPack P>
using Lane = std::conditional_t<std::same_as<P, Floats>, float, double>;

template <class T>
Pack<T> broadcast(T value) {
  return value - Pack<T>{};
}

template <class T>
Pack<T> load(const T* from) {
  Pack<T> pack;
  std::memcpy(&pack, from, sizeof pack);
  return pack;
}

template <class T>
void store(T* to, Pack<T> pack) {
  std::memcpy(to, &pack, sizeof pack);
}

/// Loads the first `count` lanes (all of them if it is larger), and fills the rest.
template <class T>
Pack<T> load_first(const T* from, Index count, T fill) {
  if (count >= lanes<T>) return load(from);
#ifdef __AVX512F__
  if constexpr (std::same_as<T, double>) {
    return _mm512_mask_loadu_pd(broadcast(fill), static_cast<__mmask8>((1U << count) - 1), from);
  } else if constexpr (std::same_as<T, float>) {
    return _mm512_mask_loadu_ps(broadcast(fill), static_cast<__mmask16>((1U << count) - 1), from);
  }
#endif
  Pack<T> pack = broadcast(fill);
  for (Index lane = 0; lane < count; ++lane) pack[lane] = from[lane];
  return pack;
}

/// Stores the first `count` lanes (all of them if it is larger).
template <class T>
void store_first(T* to, Index count, Pack<T> pack) {
  if (count >= lanes<T>) return store(to, pack);
  for (Index lane = 0; lane < count; ++lane) to[lane] = pack[lane];
}

/// Loads lanes<double> numbers as doubles.
template <Real T>
Doubles load_doubles(const T* from) {
  typename VectorOf<T, lanes<double> * sizeof(T)>::Type narrow;
  std::memcpy(&narrow, from, sizeof narrow);
  return __builtin_convertvector(narrow, Doubles);
}

/// Stores lanes<double> doubles as T.
template <Real T>
void store_doubles(T* to, Doubles pack) {
  const auto narrow = __builtin_convertvector(pack, typename VectorOf<T, lanes<double> * sizeof(T)>::Type);
  std::memcpy(to, &narrow, sizeof narrow);
}

template <Value V>
V min(V a, V b) {
  return a < b ? a : b;
}

template <Value V>
V max(V a, V b) {
  return a > b ? a : b;
}

// GCC turns the two templates above into a comparison and a blend. These instructions give the same results.
#ifdef __AVX512F__
inline Doubles min(Doubles a, Doubles b) { return _mm512_maskz_min_pd(0xFF, a, b); }
inline Doubles max(Doubles a, Doubles b) { return _mm512_maskz_max_pd(0xFF, a, b); }
inline Floats min(Floats a, Floats b) { return _mm512_maskz_min_ps(0xFFFF, a, b); }
inline Floats max(Floats a, Floats b) { return _mm512_maskz_max_ps(0xFFFF, a, b); }
#elif defined(__AVX__)
inline Doubles min(Doubles a, Doubles b) { return _mm256_min_pd(a, b); }
inline Doubles max(Doubles a, Doubles b) { return _mm256_max_pd(a, b); }
inline Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
inline Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
#elif defined(__SSE2__)
inline Doubles min(Doubles a, Doubles b) { return _mm_min_pd(a, b); }
inline Doubles max(Doubles a, Doubles b) { return _mm_max_pd(a, b); }
inline Floats min(Floats a, Floats b) { return _mm_min_ps(a, b); }
inline Floats max(Floats a, Floats b) { return _mm_max_ps(a, b); }
#endif

template <Value V>
V abs(V x) {
  return simd::max(x, -x);
}

/// x limited to [−radius, radius].
inline Doubles clamp(Doubles x, double radius) {
  return simd::min(simd::max(x, broadcast(-radius)), broadcast(radius));
}

/// 0, 1, 2, ...
template <class T = double>
Pack<T> lane_numbers() {
  return []<std::size_t... K>(std::index_sequence<K...>) {
    return Pack<T>{static_cast<T>(K)...};
  }(std::make_index_sequence<lanes<T>>{});
}

inline double sqrt(double x) { return std::sqrt(x); }

inline Doubles sqrt(Doubles x) {
#ifdef __AVX512F__
  return _mm512_maskz_sqrt_pd(0xFF, x);
#elif defined(__AVX__)
  return _mm256_sqrt_pd(x);
#elif defined(__SSE2__)
  return _mm_sqrt_pd(x);
#elif defined(__aarch64__)
  return std::bit_cast<Doubles>(vsqrtq_f64(std::bit_cast<float64x2_t>(x)));
#else
  return Doubles{std::sqrt(x[0]), std::sqrt(x[1])};
#endif
}

/// Bit k is set where lane k of a is less than that of b.
template <RealPack P>
unsigned lanes_below(P a, P b) {
  [[maybe_unused]] constexpr bool single = std::same_as<P, Floats>;
#ifdef __AVX512F__
  if constexpr (single) return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
  if constexpr (!single) return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ);
#elif defined(__AVX__)
  if constexpr (single) return static_cast<unsigned>(_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ)));
  if constexpr (!single) return static_cast<unsigned>(_mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LT_OQ)));
#elif defined(__SSE2__)
  if constexpr (single) return static_cast<unsigned>(_mm_movemask_ps(_mm_cmplt_ps(a, b)));
  if constexpr (!single) return static_cast<unsigned>(_mm_movemask_pd(_mm_cmplt_pd(a, b)));
#else
  const auto below = a < b;
  unsigned bits = 0;
  for (Index lane = 0; lane < lanes<Lane<P>>; ++lane) bits |= static_cast<unsigned>(below[lane]) & (1U << lane);
  return bits;
#endif
}

/// Calls visit(lane) for each set bit, from the lowest.
template <std::invocable<Index> Visit>
void for_each_lane(unsigned bits, const Visit& visit) {
  for (; bits != 0; bits &= bits - 1) visit(Index{std::countr_zero(bits)});
}

/// Combines all lanes pairwise, in a fixed order.
template <RealPack P, class Combine, std::size_t Distance = lanes<Lane<P>> / 2>
Lane<P> reduce(P pack, Combine combine) {
  if constexpr (Distance == 0) {
    return pack[0];
  } else {
    const P partners = [&]<std::size_t... K>(std::index_sequence<K...>) {
      return __builtin_shufflevector(pack, pack, (K ^ Distance)...);
    }(std::make_index_sequence<lanes<Lane<P>>>{});
    return reduce<P, Combine, Distance / 2>(combine(pack, partners), combine);
  }
}

template <RealPack P>
Lane<P> sum(P pack) {
  return simd::reduce(pack, [](P a, P b) { return a + b; });
}

template <RealPack P>
Lane<P> lowest(P pack) {
  return simd::reduce(pack, [](P a, P b) { return simd::min(a, b); });
}

template <RealPack P>
Lane<P> highest(P pack) {
  return simd::reduce(pack, [](P a, P b) { return simd::max(a, b); });
}

}  // namespace ot::detail::simd
