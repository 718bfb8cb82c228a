// Scalars, indices and the Eigen aliases that the whole library speaks in.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

// Infinity marks a forbidden pair, NaN must be caught, and sums are kept in a chosen order.
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "ot needs IEEE arithmetic: compile the files that include it without -ffast-math or -Ofast (add -fno-fast-math)"
#endif

namespace ot {

using Index = Eigen::Index;

template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

template <class T>
concept Arithmetic = std::is_arithmetic_v<T> && !std::same_as<T, bool>;

/// Any dense Eigen matrix, array, map, block or expression.
template <class X>
concept DenseExpression =
    requires(const std::remove_cvref_t<X>& x) { []<class Derived>(const Eigen::DenseBase<Derived>&) {}(x); };

template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
template <class T>
using RowMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <class T>
using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;

/// The scalar that input of type X is held in: float stays float, everything else becomes double.
template <class X>
using RealOf = std::conditional_t<std::same_as<typename std::remove_cvref_t<X>::Scalar, float>, float, double>;

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// The most that any one n×m array may take, in bytes. Larger problems are streamed or refused.
inline constexpr double memory_budget = 2.0 * 1024 * 1024 * 1024;

/// The indices begin, ..., end − 1.
struct Range {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] constexpr Index size() const { return end - begin; }
};

namespace detail {

inline constexpr double machine_epsilon = std::numeric_limits<double>::epsilon();

template <Real T>
inline constexpr double default_tolerance = std::same_as<T, float> ? 1e-4 : 1e-6;

/// Whether a product is with a matrix or with its transpose.
enum class Orientation : std::uint8_t { plain, transposed };

constexpr Index divide_up(Index count, Index step) { return (count + step - 1) / step; }
constexpr Index round_up(Index count, Index step) { return divide_up(count, step) * step; }

/// A std::vector with signed indices, so that loops over Index need no casts.
template <class T>
struct Buffer : std::vector<T> {
  Buffer() = default;
  explicit Buffer(Index count, const T& value = T{}) : std::vector<T>(static_cast<std::size_t>(count), value) {}

  T& operator[](Index i) { return std::vector<T>::operator[](static_cast<std::size_t>(i)); }
  const T& operator[](Index i) const { return std::vector<T>::operator[](static_cast<std::size_t>(i)); }
  [[nodiscard]] Index size() const { return static_cast<Index>(std::vector<T>::size()); }
  void resize(Index count) { std::vector<T>::resize(static_cast<std::size_t>(count)); }
  void reserve(Index count) { std::vector<T>::reserve(static_cast<std::size_t>(count)); }
  void assign(Index count, const T& value) { std::vector<T>::assign(static_cast<std::size_t>(count), value); }
  void append(const Buffer& more) { this->insert(this->end(), more.begin(), more.end()); }
};

using IndexList = Buffer<Index>;

/// 0, 1, ..., count − 1.
inline IndexList all_indices(Index count) {
  IndexList indices(count);
  for (Index i = 0; i < count; ++i) indices[i] = i;
  return indices;
}

/// The entries of `values` at `indices`, in that order.
template <class Values>
Values gather(const Values& values, const IndexList& indices) {
  Values picked(indices.size());
  for (Index k = 0; k < indices.size(); ++k) picked[k] = values[indices[k]];
  return picked;
}

/// A sum whose rounding error does not grow with the number of terms. The terms must be finite.
template <class V>
class Compensated {
 public:
  void operator+=(V term) {
    const V next = sum_ + term;
    const V taken = next - sum_;
    lost_ += (sum_ - (next - taken)) + (term - taken);
    sum_ = next;
  }
  [[nodiscard]] V value() const { return sum_ + lost_; }
  [[nodiscard]] V rounded() const { return sum_; }
  [[nodiscard]] V lost() const { return lost_; }

 private:
  V sum_{};
  V lost_{};
};
using AccurateSum = Compensated<double>;

/// For a static_assert that fires only when its branch is instantiated.
template <class...>
inline constexpr bool never = false;

}  // namespace detail
}  // namespace ot
