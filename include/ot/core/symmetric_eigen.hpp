// Eigenvalues and eigenvectors of a symmetric matrix: Householder's reduction to three diagonals, then implicit QL.
// Eigen's own solver takes seconds to compile, and its eigenvectors change with the thread count.
#pragma once

#include <ot/core/parallel.hpp>
#include <ot/core/scratch.hpp>
#include <ot/core/simd_vector.hpp>

namespace ot::detail {

/// Entries below this are dropped from matrices whose largest entry is near 1.
inline constexpr double negligible_entry = machine_epsilon / 4;

/// Overwrites x with the v for which I − v vᵀ takes x onto the first axis, and returns where it lands.
inline double make_reflection(double* x, Index count) {
  const double norm = std::copysign(std::sqrt(simd::dot(x, x, count)), x[0]);
  const bool needed = std::abs(norm) > negligible_entry;
  x[0] += norm;
  const double normaliser = needed ? 1 / std::sqrt(norm * x[0]) : 0;
  for (Index i = 0; i < count; ++i) x[i] *= normaliser;
  return needed ? -norm : 0;
}

template <std::same_as<double> R = double>
class SymmetricEigen {
 public:
  /// Reads the lower triangle. Each eigenvalue is right to a few roundings of the largest.
  SymmetricEigen(Matrix<R> matrix, bool with_vectors)
      : values(matrix.rows()), size_(matrix.rows()), below_(Vector<R>::Zero(size_)) {
    const R largest = size_ > 0 ? matrix.cwiseAbs().maxCoeff() : 0;
    const R scale = std::isnormal(largest) ? std::ldexp(1.0, std::ilogb(largest)) : 1;
    matrix *= 1 / scale;
    tridiagonalize(matrix);
    if (with_vectors) vectors.resize(size_, size_);
    diagonalize();
    values *= scale;
    parallel_ranges(vectors.rows(), panel, 0.2 * static_cast<double>(matrix.size()),
                    [&](Range rows) { form_vectors(matrix, rows); });
  }

  /// The eigenvalues of the matrix with `band` on both sides of a zero diagonal. Its last entry must be 0.
  explicit SymmetricEigen(Vector<R> band)
      : values(Vector<R>::Zero(band.size())), size_(band.size()), below_(std::move(band)) {
    diagonalize();
  }

  Vector<R> values;   ///< In no particular order.
  Matrix<R> vectors;  ///< One per column; empty unless asked for.

 private:
  static constexpr Index panel = 4 * simd::lanes<double>;

  /// Of the columns `first` and `first + 1`.
  struct Rotation {
    Index first;
    R cosine;
    R sine;
  };

  /// Leaves in column k, below the diagonal, the v of the k-th reflection I − v vᵀ.
  void tridiagonalize(Matrix<R>& A) {
    Vector<R> image(size_);
    for (Index k = 0; k < size_; ++k) {
      values[k] = A(k, k);
      const Index count = size_ - k - 1;
      if (count == 0) break;
      R* v = &A(k + 1, k);
      below_[k] = make_reflection(v, count);
      if (below_[k] != 0) reflect(A, k + 1, v, image.data());
    }
  }

  /// Applies I − v vᵀ to both sides of the block from (first, first) on.
  void reflect(Matrix<R>& A, Index first, const R* v, R* w) const {
    const Index count = size_ - first;
    std::fill_n(w, count, 0.0);
    for (Index c = 0; c < count; ++c) {
      const R* column = &A(first + c, first + c);
      w[c] += simd::dot(column, v + c, count - c);
      simd::add_scaled(w + c + 1, v[c], column + 1, count - c - 1);
    }
    simd::add_scaled(w, -simd::dot(w, v, count) / 2, v, count);
    for (Index c = count - 1; c >= 0; --c) {
      R* column = &A(first + c, first + c);
      simd::add_scaled(column, -w[c], v + c, count - c);
      simd::add_scaled(column, -v[c], w + c, count - c);
    }
  }

  /// Takes a few rows of the identity through all reflections and rotations while they stay in the cache.
  void form_vectors(const Matrix<R>& A, Range rows) {
    Scratch<R> storage(panel * size_);
    R* block = storage.data();
    std::fill_n(block, panel * size_, 0.0);
    for (Index r = rows.begin; r < rows.end; ++r) block[r * panel + r - rows.begin] = 1;
    for (Index k = 0; k + 1 < size_; ++k) {
      R along[panel]{};
      for (Index c = k + 1; c < size_; ++c) simd::add_scaled(along, A(c, k), block + c * panel, panel);
      for (Index c = k + 1; c < size_; ++c) simd::add_scaled(block + c * panel, -A(c, k), along, panel);
    }
    for (const auto [first, cosine, sine] : rotations_) {
      simd::rotate(block + first * panel, block + (first + 1) * panel, cosine, sine, panel);
    }
    for (Index c = 0; c < size_; ++c) std::copy_n(block + c * panel, rows.size(), &vectors(rows.begin, c));
  }

  void diagonalize() {
    for (Index first = 0; first < size_; ++first) {
      for (Index last = block_end(first); last > first; last = block_end(first)) chase_bulge(first, last);
    }
  }

  /// The last index that is still coupled to `first`.
  [[nodiscard]] Index block_end(Index first) const {
    Index last = first;
    while (std::abs(below_[last]) > negligible_entry * (1 + std::abs(values[last]))) ++last;
    return last;
  }

  /// One QL step with Wilkinson's shift.
  void chase_bulge(Index first, Index last) {
    const R gap = (values[first + 1] - values[first]) / (2 * below_[first]);
    R pivot = values[last] - values[first] + below_[first] / (gap + std::copysign(std::sqrt(gap * gap + 1), gap));
    R sine = 1;
    R cosine = 1;
    R carried = 0;
    for (Index k = last - 1; k >= first; --k) {
      const R bulge = sine * below_[k];
      const R coupling = cosine * below_[k];
      const R square = bulge * bulge + pivot * pivot;
      const R radius = square > 1e-280 ? std::sqrt(square) : std::hypot(bulge, pivot);
      below_[k + 1] = radius;
      sine = radius > 0 ? bulge / radius : 0;
      cosine = radius > 0 ? pivot / radius : 1;
      const R diagonal = values[k + 1] - carried;
      const R mixed = (values[k] - diagonal) * sine + 2 * cosine * coupling;
      carried = sine * mixed;
      values[k + 1] = diagonal + carried;
      pivot = cosine * mixed - coupling;
      if (vectors.size() > 0) rotations_.push_back({k, cosine, sine});
    }
    values[first] -= carried;
    below_[first] = pivot;
    below_[last] = 0;
  }

  Index size_;
  Vector<R> below_;  // The subdiagonal, and a final zero.
  Buffer<Rotation> rotations_;
};

}  // namespace ot::detail
