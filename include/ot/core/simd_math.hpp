// Exponentials, logarithms and powers of whole packs. The exponentials underflow to exact zero, never to a denormal,
// so a forbidden pair gets no mass and no slow path.
#pragma once

#include <array>
#include <numbers>
#include <ot/core/simd.hpp>

namespace ot::detail::simd {

/// c[0] + c[1] x + c[2] x² + ...
template <RealPack P, std::size_t N>
P polynomial(P x, const std::array<Lane<P>, N>& c) {
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    P value = broadcast(c[N - 1]);
    ((value = value * x + c[N - 2 - K]), ...);
    return value;
  }(std::make_index_sequence<N - 1>{});
}

/// The Taylor coefficients of exp(scale · x).
template <Real T, std::size_t N>
constexpr std::array<T, N> exp_series(double scale) {
  std::array<T, N> c{};
  double term = 1;
  for (std::size_t k = 0; k < N; ++k) {
    c[k] = static_cast<T>(term);
    term *= scale / static_cast<double>(k + 1);
  }
  return c;
}

/// eˣ to about one unit in the last place; 0 below −708, and infinite above 709.
inline Doubles exp(Doubles x) {
  constexpr double shifter = 0x1.8p52 + 1023;  // Adding it rounds to a whole number and biases it like an exponent.
  constexpr double ln2_head = 0x1.62e42feep-1;
  constexpr double ln2_tail = 0x1.a39ef35793c76p-33;
  constexpr auto series = exp_series<double, 14>(1);
  const Doubles shifted = x * std::numbers::log2e + shifter;
  const Doubles whole = shifted - shifter;
  const Doubles rest = (x - whole * ln2_head) - whole * ln2_tail;
  const auto power_of_two = std::bit_cast<Doubles>(std::bit_cast<Pack<std::uint64_t>>(shifted) << 52U);
  const Doubles value = x > 709.0 ? broadcast(infinity) : polynomial(rest, series) * power_of_two;
  return x < -708.0 ? Doubles{} : value;
}

/// The natural logarithm of positive normal numbers, to about one unit in the last place; −∞ for anything smaller.
inline Doubles log(Doubles x) {
  using Words = Pack<std::uint64_t>;
  constexpr auto one = std::bit_cast<std::uint64_t>(1.0);
  constexpr auto root_half = std::bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2);
  constexpr std::array series{2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,  2.0 / 11,
                              2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21};
  // x = 2ᵉ m with m between √½ and √2, and log m = 2 artanh((m − 1)/(m + 1)).
  const Words biased_exponent = (std::bit_cast<Words>(x) + (one - root_half)) >> 52U;
  const auto m = std::bit_cast<Doubles>(std::bit_cast<Words>(x) - (biased_exponent << 52U) + one);
  const Doubles e = std::bit_cast<Doubles>(biased_exponent | std::bit_cast<std::uint64_t>(0x1p52)) - (0x1p52 + 1023);
  const Doubles s = (m - 1.0) / (m + 1.0);
  const Doubles value = e * std::numbers::ln2 + (s + s + s * (s * s) * polynomial(s * s, series));
  return x < std::numeric_limits<double>::min() ? broadcast(-infinity) : value;
}

/// xᵖ for x ≥ 0.
inline Doubles pow(Doubles x, double p) { return exp(p * log(x)); }
inline double pow(double x, double p) { return std::pow(x, p); }

}  // namespace ot::detail::simd
