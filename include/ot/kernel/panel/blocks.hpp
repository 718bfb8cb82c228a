// The inner loops on the blocks of one panel. Entries are float or double; exponents and long sums are always double.
#pragma once

#include <ot/kernel/panel/panel_cost.hpp>

namespace ot::detail {

/// The entries of one panel: `count` blocks, each row by row, and the chunk of each.
template <Real T>
struct Blocks {
  const T* values = nullptr;
  const std::int32_t* chunks = nullptr;
  Index count = 0;
};

template <Real T>
simd::Doubles sum_to_doubles(simd::Pack<T> pack) {
  if constexpr (std::same_as<T, float>) {
    return simd::widen<0>(pack) + simd::widen<1>(pack);
  } else {
    return pack;
  }
}

/// Writes the blocks exp((pⱼ − Cᵢⱼ + shiftᵢ)/ε) of a batch, and returns their row sums.
template <Real T>
PanelValues exponentiate(const CostBatch& batch, const PanelValues& shifts, double epsilon, T* blocks) {
  const double scale = (std::same_as<T, float> ? std::numbers::log2e : 1.0) / epsilon;
  const Index width = batch.width();
  PanelValues sums{};
  for (Index r = 0; r < panel_height; ++r) {
    const double* costs = batch.row(r);
    const double shift = shifts[r];
    const auto exponent = [&](Index c) {
      return (simd::load(&batch.offers[c]) - simd::load(costs + c) + shift) * scale;
    };
    simd::Pack<T> sum{};
    T* out = blocks + r * chunk_width;
    for (Index first = 0; first < width; first += chunk_width, out += block_size) {
      for (Index c = 0; c < chunk_width; c += simd::lanes<T>) {
        simd::Pack<T> value;
        if constexpr (std::same_as<T, float>) {
          value = simd::exp2(simd::narrow(exponent(first + c), exponent(first + c + simd::lanes<double>)));
        } else {
          value = simd::exp(exponent(first + c));
        }
        simd::store(out + c, value);
        sum += value;
      }
    }
    sums[r] = simd::sum(sum_to_doubles<T>(sum));
  }
  return sums;
}

/// Lowers each of `least` to its row's least Cᵢⱼ − pⱼ in the batch.
inline void lower_to_minima(const CostBatch& batch, PanelValues& least) {
  Fixed<simd::Doubles, panel_height> lows;
  for (Index r = 0; r < panel_height; ++r) lows[r] = simd::broadcast(least[r]);
  for (Index c = 0; c < batch.width(); c += simd::lanes<double>) {
    const simd::Doubles offers = simd::load(&batch.offers[c]);
#pragma GCC unroll 8
    for (Index r = 0; r < panel_height; ++r) lows[r] = simd::min(simd::load(batch.row(r) + c) - offers, lows[r]);
  }
  for (Index r = 0; r < panel_height; ++r) least[r] = simd::lowest(lows[r]);
}

/// K v for the rows of a panel.
template <Real T>
PanelValues row_products(const Blocks<T>& blocks, const T* v) {
  constexpr Index run = 32;  // Floats are summed for no longer than this many blocks.
  Fixed<simd::Doubles, panel_height> totals{};
  for (Index first = 0; first < blocks.count; first += run) {
    Fixed<simd::Pack<T>, panel_height> sums{};
    for (Index k = first; k < std::min(blocks.count, first + run); ++k) {
      for (Index c = 0; c < chunk_width; c += simd::lanes<T>) {
        const simd::Pack<T> factor = simd::load(v + blocks.chunks[k] * chunk_width + c);
        const T* column = blocks.values + k * block_size + c;
#pragma GCC unroll 8
        for (Index r = 0; r < panel_height; ++r) sums[r] += simd::load(column + r * chunk_width) * factor;
      }
    }
#pragma GCC unroll 8
    for (Index r = 0; r < panel_height; ++r) totals[r] += sum_to_doubles<T>(sums[r]);
  }
  PanelValues products;
#pragma GCC unroll 8
  for (Index r = 0; r < panel_height; ++r) products[r] = simd::sum(totals[r]);
  return products;
}

/// Adds Kᵀ u to `sums`. The blocks are in cache by now, which leaves the memory bus free to fetch `upcoming`.
template <Real T>
void add_column_products(const Blocks<T>& blocks, const PanelValues& u, double* sums, const Blocks<T>& upcoming = {}) {
  double unit = std::numeric_limits<double>::min();  // Keeps u within the range of a float.
  for (Index r = 0; r < panel_height; ++r) unit = std::max(unit, std::abs(u[r]));
  Fixed<simd::Pack<T>, panel_height> factors;
  for (Index r = 0; r < panel_height; ++r) factors[r] = simd::broadcast(static_cast<T>(u[r] * (1 / unit)));
  const auto add = [&](double* to, simd::Doubles part) { simd::store(to, simd::load(to) + part * unit); };
  for (Index k = 0; k < blocks.count; ++k) {
    for (Index c = 0; k < upcoming.count && c < block_size; c += 64 / static_cast<Index>(sizeof(T))) {
      __builtin_prefetch(upcoming.values + k * block_size + c, 0, 2);
    }
    for (Index c = 0; c < chunk_width; c += simd::lanes<T>) {
      const T* column = blocks.values + k * block_size + c;
      simd::Pack<T> sum = simd::load(column) * factors[0];
#pragma GCC unroll 8
      for (Index r = 1; r < panel_height; ++r) sum += simd::load(column + r * chunk_width) * factors[r];
      double* to = sums + blocks.chunks[k] * chunk_width + c;
      if constexpr (std::same_as<T, float>) {
        add(to, simd::widen<0>(sum));
        add(to + simd::lanes<double>, simd::widen<1>(sum));
      } else {
        add(to, sum);
      }
    }
  }
}

}  // namespace ot::detail
