// Operations on short runs of doubles, whose results do not depend on where the runs lie in memory.
#pragma once

#include <ot/core/simd.hpp>

namespace ot::detail::simd {

inline double dot(const double* x, const double* y, Index count) {
  constexpr Index width = lanes<double>;
  Doubles even{};
  Doubles odd{};
  Index k = 0;
  for (; k + 2 * width <= count; k += 2 * width) {
    even += load(x + k) * load(y + k);
    odd += load(x + k + width) * load(y + k + width);
  }
  double total = k > 0 ? sum(even + odd) : 0;
  for (; k < count; ++k) total += x[k] * y[k];
  return total;
}

/// y += factor · x.
inline void add_scaled(double* y, double factor, const double* x, Index count) {
  const Index whole = count - count % lanes<double>;
  for (Index k = 0; k < whole; k += lanes<double>) store(y + k, load(y + k) + factor * load(x + k));
  for (Index k = whole; k < count; ++k) y[k] += factor * x[k];
}

/// (x, y) becomes (cosine · x − sine · y, sine · x + cosine · y).
inline void rotate(double* x, double* y, double cosine, double sine, Index count) {
  const Index whole = count - count % lanes<double>;
  for (Index k = 0; k < whole; k += lanes<double>) {
    const Doubles first = load(x + k);
    const Doubles second = load(y + k);
    store(x + k, cosine * first - sine * second);
    store(y + k, sine * first + cosine * second);
  }
  for (Index k = whole; k < count; ++k) {
    y[k] = sine * std::exchange(x[k], cosine * x[k] - sine * y[k]) + cosine * y[k];
  }
}

}  // namespace ot::detail::simd
