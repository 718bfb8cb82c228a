// Packs of floats that work beside packs of doubles: conversions both ways, and a fast power of two.
#pragma once

#include <ot/core/simd_math.hpp>

namespace ot::detail::simd {

/// Two packs of doubles, rounded into one of floats.
inline Floats narrow(Doubles low, Doubles high) {
#ifdef __AVX512DQ__
  return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_maskz_cvtpd_ps(0xFF, low)), _mm512_maskz_cvtpd_ps(0xFF, high),
                            1);
#else
  using Half = VectorOf<float, register_bytes / 2>::Type;
  const Half first = __builtin_convertvector(low, Half);
  const Half second = __builtin_convertvector(high, Half);
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    return __builtin_shufflevector(first, second, K...);
  }(std::make_index_sequence<lanes<float>>{});
#endif
}

/// The first (0) or the second (1) half of a pack of floats.
template <std::size_t Half>
Doubles widen(Floats pack) {
#ifdef __AVX512F__
  // GCC 12 would convert in quarters.
  return _mm512_maskz_cvtps_pd(0xFF, _mm256_castpd_ps(_mm512_maskz_extractf64x4_pd(0xF, _mm512_castps_pd(pack), Half)));
#elif defined(__AVX__)
  return _mm256_cvtps_pd(_mm256_extractf128_ps(pack, Half));
#elif defined(__SSE2__)
  return _mm_cvtps_pd(Half == 0 ? pack : _mm_movehl_ps(pack, pack));
#else
  return Doubles{pack[2 * Half], pack[2 * Half + 1]};
#endif
}

/// 2ˣ for x < 127, to a relative error of 2e-7; 0 below −100, which keeps later products clear of denormals.
inline Floats exp2(Floats x) {
  constexpr std::array minimax{1.0F, 0.693146978F, 0.240222421F, 0.0555073375F, 0.00967151288F, 0.00132647274F};
#ifdef __AVX512F__
  const __mmask16 normal = _mm512_cmp_ps_mask(x, broadcast(-100.0F), _CMP_NLT_UQ);
  const Floats whole = _mm512_maskz_roundscale_ps(normal, x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
  return _mm512_maskz_scalef_ps(normal, polynomial(x - whole, minimax), whole);
#else
  constexpr float shifter = 0x1.8p23F + 127;  // Adding it rounds to a whole number and biases it like an exponent.
  const Floats shifted = x + shifter;
  const auto power_of_two = std::bit_cast<Floats>(std::bit_cast<Pack<std::uint32_t>>(shifted) << 23U);
  return x < -100.0F ? Floats{} : polynomial(x - (shifted - shifter), minimax) * power_of_two;
#endif
}

}  // namespace ot::detail::simd
