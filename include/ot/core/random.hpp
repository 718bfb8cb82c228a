// Seeded random numbers (SplitMix64) that are the same with every standard library.
#pragma once

#include <numbers>
#include <ot/core/scalar.hpp>
#include <utility>

namespace ot::detail {

class Random {
 public:
  /// Generators with the same seed and different streams are independent: give each parallel task its own.
  explicit constexpr Random(std::uint64_t seed, Index stream = 0)
      : state_(mix(mix(seed + increment) + static_cast<std::uint64_t>(stream))) {}

  constexpr std::uint64_t bits() { return mix(state_ += increment); }

  /// Uniform on the open interval (0, 1).
  constexpr double uniform() { return (static_cast<double>(bits() >> 12U) + 0.5) * 0x1p-52; }

  /// Uniform on 0, ..., count − 1.
  constexpr Index below(Index count) { return static_cast<Index>(bits() % static_cast<std::uint64_t>(count)); }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  /// `count` different indices below `population`, in random order.
  IndexList sample(Index population, Index count) {
    IndexList indices = all_indices(population);
    for (Index k = 0; k < count; ++k) std::swap(indices[k], indices[k + below(population - k)]);
    indices.resize(count);
    return indices;
  }

 private:
  static constexpr std::uint64_t increment = 0x9e3779b97f4a7c15U;

  static constexpr std::uint64_t mix(std::uint64_t z) {
    z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31U);
  }

  std::uint64_t state_;
};

}  // namespace ot::detail
