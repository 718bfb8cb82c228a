// The ways in which Sliced picks directions without looking at the data. Every random direction is uniform on the
// sphere, so each estimate is unbiased; they differ in how the directions avoid each other.
#pragma once

#include <numeric>
#include <ot/core/options.hpp>
#include <ot/core/product.hpp>
#include <ot/core/random.hpp>
#include <ot/core/simd_vector.hpp>

namespace ot {
namespace detail {

/// Unit vectors, one per column. Consecutive groups of `group` columns are independent of each other.
struct DirectionSet {
  Eigen::MatrixXd columns;
  Index group = 1;
};

/// Between fewer groups than this, the spread says too little about the error.
inline constexpr Index least_groups = 5;

inline void scale_to_unit(double* vector, Index size) {
  const double norm = std::sqrt(simd::dot(vector, vector, size));
  for (Index k = 0; k < size; ++k) vector[k] /= norm;
}

/// Fills `count` ≤ `size` columns with the start of a uniformly random orthonormal basis.
inline void fill_frame(double* columns, Index size, Index count, Random& random) {
  for (Index c = 0; c < count; ++c) {
    double* column = columns + c * size;
    std::generate_n(column, size, [&] { return random.normal(); });
    for (const double* earlier = columns; earlier < column; earlier += size) {
      simd::add_scaled(column, -simd::dot(column, earlier, size), earlier, size);
    }
    scale_to_unit(column, size);
  }
}

/// Calls fill(columns, count, random) for each group.
template <class Fill>
DirectionSet draw_groups(Index size, Index count, Index group, Seed seed, const Fill& fill) {
  require_fits("Sliced: the directions", size, count, sizeof(double), "lower .projections");
  DirectionSet set{Eigen::MatrixXd(size, count), group};
  parallel_ranges(count, group, 20.0 * static_cast<double>(size), [&](Range range) {
    Random random(seed.value, range.begin);
    fill(set.columns.data() + range.begin * size, range.size(), random);
  });
  return set;
}

/// The standard error of the mean of `values`; infinite for a single value.
inline double standard_error(const double* values, Index count, Index group) {
  if (count < 2) return infinity;
  const auto variance_of_means = [&](Index size) {
    Buffer<double> means(count / size);
    for (Index k = 0; k < means.size() * size; ++k) means[k / size] += values[k] / static_cast<double>(size);
    const double mean = std::accumulate(means.begin(), means.end(), 0.0) / static_cast<double>(means.size());
    double sum = 0;
    for (const double value : means) sum += (value - mean) * (value - mean);
    return sum / static_cast<double>(means.size() - 1);
  };
  if (count / group < least_groups) group = 1;
  // The directions of an incomplete last group count as independent.
  const Index grouped = count - count % group;
  const double variance = static_cast<double>(grouped * group) * variance_of_means(group) +
                          static_cast<double>(count - grouped) * variance_of_means(1);
  return std::sqrt(variance) / static_cast<double>(count);
}

}  // namespace detail

/// Independent directions.
struct RandomDirections {
  static detail::DirectionSet draw(Index size, Index count, Seed seed) {
    return detail::draw_groups(size, count, 1, seed, [size](double* column, Index, detail::Random& random) {
      detail::fill_frame(column, size, 1, random);
    });
  }
};

/// Random orthonormal bases, one after another. A whole basis gets the part of the cost that is quadratic in θ exactly.
struct OrthogonalDirections {
  static detail::DirectionSet draw(Index size, Index count, Seed seed) {
    return detail::draw_groups(size, count, size, seed, [size](double* columns, Index part, detail::Random& random) {
      detail::fill_frame(columns, size, part, random);
    });
  }
};

/// Five randomly placed copies of an evenly spread set: equal angles in the plane, a Fibonacci spiral in space, and a
/// Kronecker sequence above that. In two and three dimensions its error falls much faster than 1/√projections.
struct LowDiscrepancyDirections {
  static detail::DirectionSet draw(Index size, Index count, Seed seed) {
    const Index group = std::max<Index>(count / detail::least_groups, 1);
    return detail::draw_groups(size, count, group, seed, [size](double* columns, Index part, detail::Random& random) {
      size <= 3 ? fill_turned(columns, size, part, random) : fill_kronecker(columns, size, part, random);
    });
  }

 private:
  static constexpr double pi = std::numbers::pi;

  /// Covers half of the sphere, since θ and −θ give the same slice, and turns it at random.
  static void fill_turned(double* columns, Index size, Index count, detail::Random& random) {
    std::array<double, 9> frame{};
    detail::fill_frame(frame.data(), size, size, random);
    std::fill_n(columns, size * count, 0.0);
    for (Index c = 0; c < count; ++c) {
      const double fraction = (static_cast<double>(c) + 0.5) / static_cast<double>(count);
      const double angle = size == 3 ? 2 * pi * std::numbers::phi * static_cast<double>(c) : pi * fraction;
      const double radius = size == 3 ? std::sqrt(1 - fraction * fraction) : 1;
      const std::array point{size == 1 ? 1 : radius * std::cos(angle), radius * std::sin(angle), fraction};
      for (Index k = 0; k < size; ++k) {
        detail::simd::add_scaled(columns + c * size, point[static_cast<std::size_t>(k)], frame.data() + k * size, size);
      }
    }
  }

  /// Randomly shifted multiples of the roots of primes fill a cube; pairs of its axes become pairs of normal numbers.
  static void fill_kronecker(double* columns, Index size, Index count, detail::Random& random) {
    Index prime = 1;
    const auto next_root = [&] {
      for (Index divisor = 0; divisor * divisor <= prime;) {
        ++prime;
        for (divisor = 2; divisor * divisor <= prime && prime % divisor != 0;) ++divisor;
      }
      return std::sqrt(static_cast<double>(prime));
    };
    for (Index k = 0; k < size; k += 2) {
      const std::array steps{next_root(), next_root()};
      const std::array starts{random.uniform(), random.uniform()};
      for (Index c = 0; c < count; ++c) {
        const double level = std::fmod(starts[0] + static_cast<double>(c) * steps[0], 1.0);
        const double angle = 2 * pi * (starts[1] + static_cast<double>(c) * steps[1]);
        const double radius = std::sqrt(-std::log1p(-level));
        columns[c * size + k] = radius * std::cos(angle);
        if (k + 1 < size) columns[c * size + k + 1] = radius * std::sin(angle);
      }
    }
    for (Index c = 0; c < count; ++c) detail::scale_to_unit(columns + c * size, size);
  }
};

/// The caller's directions, one per row, each scaled to length 1. `.projections` and `.seed` play no part.
class GivenDirections {
 public:
  template <DenseExpression X>
  explicit GivenDirections(const X& rows) : set_{rows.derived().matrix().transpose().template cast<double>()} {
    detail::require(rows.size() > 0, "GivenDirections is empty: give at least one direction, one per row");
    detail::require_finite("GivenDirections: rows", rows.derived().template cast<double>());
    for (Index c = 0; c < rows.rows(); ++c) {
      const auto largest = static_cast<double>(rows.derived().matrix().row(c).cwiseAbs().maxCoeff());
      detail::require(largest > 0, "GivenDirections: row ", c, " is zero: a direction needs a length");
      for (Index k = 0; k < rows.cols(); ++k) set_.columns(k, c) /= largest;
      detail::scale_to_unit(&set_.columns(0, c), rows.cols());
    }
  }

  [[nodiscard]] detail::DirectionSet draw(Index size, Index, Seed) const {
    detail::require(set_.columns.rows() == size, "GivenDirections: the matrix has ", set_.columns.rows(),
                    " columns but the projection has ", size, " parameters: give one direction per row");
    return set_;
  }

 private:
  detail::DirectionSet set_;
};

/// A choice of directions that does not depend on the data.
template <class D>
concept FixedDirections = requires(const D& directions, Index count) {
  { directions.draw(count, count, Seed{}) } -> std::same_as<detail::DirectionSet>;
};

}  // namespace ot
