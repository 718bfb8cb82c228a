// Tiles of finish(Σₖ term(xᵢₖ, yⱼₖ)) between two sets of points: distances and inner products alike.
#pragma once

#include <array>
#include <ot/cost/points.hpp>

namespace ot::detail {

/// `term` takes a number and a pack, and `finish` a pack.
template <class Term, class Finish>
struct AxisSums {
  const Points& sources;
  const Points& targets;
  Term term;
  Finish finish;

  void tile(Range rows, Range cols, double* out, Index stride) const {
    Index i = rows.begin;
    if (const Index d = sources.dimension(); (d == 2 || d == 3) && cols.size() % simd::lanes<double> == 0) {
      for (; i + 8 <= rows.end; i += 8) {
        double* to = out + (i - rows.begin) * stride;
        d == 2 ? whole_packs<2>(i, cols, to, stride) : whole_packs<3>(i, cols, to, stride);
      }
    }
    for (; i + 4 <= rows.end; i += 4) strip<4>(i, cols, out + (i - rows.begin) * stride, stride);
    for (; i < rows.end; ++i) strip<1>(i, cols, out + (i - rows.begin) * stride, stride);
  }

  /// Eight rows from row i in few dimensions, where the loop over the axes would cost more than its body.
  template <std::size_t D>
  void whole_packs(Index i, Range cols, double* out, Index stride) const {
    std::array<double, 8 * D> x{};
    std::copy_n(sources.point(i), x.size(), x.data());
    std::array<const double*, D> axes{};
    for (std::size_t k = 0; k < D; ++k) axes[k] = targets.axis(static_cast<Index>(k));
    for (Index j = cols.begin; j < cols.end; j += simd::lanes<double>, out += simd::lanes<double>) {
      std::array<simd::Doubles, D> y{};
#pragma GCC unroll 3
      for (std::size_t k = 0; k < D; ++k) y[k] = simd::load(axes[k] + j);
#pragma GCC unroll 8
      for (std::size_t r = 0; r < 8; ++r) {
        simd::Doubles sum{};
#pragma GCC unroll 3
        for (std::size_t k = 0; k < D; ++k) sum += term(x[r * D + k], y[k]);
        simd::store(out + static_cast<Index>(r) * stride, finish(sum));
      }
    }
  }

  /// `Height` rows from row i, two packs of columns at a time, summed in registers.
  template <std::size_t Height>
  void strip(Index i, Range cols, double* out, Index stride) const {
    constexpr Index width = simd::lanes<double>;
    const Index d = sources.dimension();
    const double* x = sources.point(i);
    for (Index j = cols.begin; j < cols.end; j += 2 * width) {
      std::array<simd::Doubles, Height> left{};
      std::array<simd::Doubles, Height> right{};
      for (Index k = 0; k < d; ++k) {
        const simd::Doubles y_left = simd::load(targets.axis(k) + j);
        const simd::Doubles y_right = simd::load(targets.axis(k) + j + width);
#pragma GCC unroll 4
        for (std::size_t r = 0; r < Height; ++r) {
          left[r] += term(x[static_cast<Index>(r) * d + k], y_left);
          right[r] += term(x[static_cast<Index>(r) * d + k], y_right);
        }
      }
#pragma GCC unroll 4
      for (std::size_t r = 0; r < Height; ++r) {
        double* to = out + static_cast<Index>(r) * stride + (j - cols.begin);
        simd::store_first(to, cols.end - j, finish(left[r]));
        if (j + width < cols.end) simd::store_first(to + width, cols.end - j - width, finish(right[r]));
      }
    }
  }
};

template <class Term, class Finish>
AxisSums(Points, Points, Term, Finish) -> AxisSums<Term, Finish>;

}  // namespace ot::detail
