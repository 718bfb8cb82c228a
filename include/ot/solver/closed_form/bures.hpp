// The Bures distance between covariances A = La Laᵀ and B = Lb Lbᵀ:
//   tr A + tr B − 2 Σ σₖ = min ‖La − Lb U‖² over rotations U,   with σ the singular values of Laᵀ Lb.
// The left side is fast but can cancel; the right side is used when it does.
#pragma once

#include <ot/core/product.hpp>
#include <ot/core/singular_values.hpp>

namespace ot::detail {

template <Real R>
R squared_norm(const Matrix<R>& matrix) {
  return simd::dot(matrix.data(), matrix.data(), matrix.size());
}

/// Wideᵀ Narrow over a power of two that brings it near 1, so that it can be squared.
template <Real R>
struct CrossFactor {
  CrossFactor(const Matrix<R>& wide, const Matrix<R>& narrow) : matrix(transpose_times(wide, narrow)) {
    const R largest = matrix.size() > 0 ? matrix.cwiseAbs().maxCoeff() : 0;
    if (std::isnormal(largest)) scale = std::ldexp(1.0, std::ilogb(largest));
    matrix *= 1 / scale;
  }

  Matrix<R> matrix;
  R scale = 1;
};

/// The optimal coupling of two centred Gaussians: with independent standard normal z and z',
/// X = source · z + source_rest · z' and Y = target · z + target_rest · z'. At most one rest has any columns.
template <Real R>
class AlignedFactors {
 public:
  AlignedFactors(const Matrix<R>& source_factor, const Matrix<R>& target_factor)
      : source_rest(source_factor.rows(), 0), target_rest(source_factor.rows(), 0) {
    if (source_factor.cols() >= target_factor.cols()) {
      align(source_factor, target_factor, source, target, source_rest);
    } else {
      align(target_factor, source_factor, target, source, target_rest);
    }
  }

  [[nodiscard]] R squared_distance() const {
    return squared_norm<R>(source - target) + squared_norm(source_rest) + squared_norm(target_rest);
  }

  Matrix<R> source;
  Matrix<R> target;
  Matrix<R> source_rest;
  Matrix<R> target_rest;
  Vector<R> overlaps;  ///< sourceᵀ target is diagonal, with these singular values.

 private:
  /// A squared norm below which a column of the scaled cross factor counts as zero.
  static constexpr R vanishing = 1e-200;

  void align(const Matrix<R>& wide, const Matrix<R>& narrow, Matrix<R>& wide_axes, Matrix<R>& narrow_axes,
             Matrix<R>& rest) {
    // The eigenvectors of the square are nearly the right singular vectors; rotations restore the lost digits.
    const CrossFactor<R> cross(wide, narrow);
    const Matrix<R> guess = SymmetricEigen<R>(transpose_times(cross.matrix, cross.matrix), true).vectors;
    Matrix<R> left = times(cross.matrix, guess);
    narrow_axes = times(narrow, guess);
    for (int sweep = 0; sweep < 60 && rotate_pairs(left, narrow_axes); ++sweep) {
    }
    overlaps.resize(left.cols());
    for (Index k = 0; k < left.cols(); ++k) {
      const R square = simd::dot(&left(0, k), &left(0, k), left.rows());
      overlaps[k] = square > vanishing ? std::sqrt(square) * cross.scale : 0;
      left.col(k) *= square > vanishing ? 1 / std::sqrt(square) : 0;
    }
    wide_axes = times(wide, left);
    if ((overlaps.array() > 0).count() < wide.cols()) rest = wide - times_transpose(wide_axes, left);
  }

  /// One sweep of the one-sided Jacobi method, with the same rotations applied to `axes`. False once none is needed.
  static bool rotate_pairs(Matrix<R>& columns, Matrix<R>& axes) {
    const Index rows = columns.rows();
    const R tolerance = 2 * machine_epsilon * std::sqrt(static_cast<R>(rows));
    const auto dot = [&](Index p, Index q) { return simd::dot(&columns(0, p), &columns(0, q), rows); };
    Vector<R> squares(columns.cols());
    bool rotated = false;
    for (Index q = 0; q < columns.cols(); ++q) {
      squares[q] = dot(q, q);
      for (Index p = 0; p < q; ++p) {
        const R overlap = dot(p, q);
        if (std::min(squares[p], squares[q]) <= vanishing) continue;
        if (std::abs(overlap) <= tolerance * std::sqrt(squares[p]) * std::sqrt(squares[q])) continue;
        const R ratio = (squares[q] - squares[p]) / (2 * overlap);
        const R tangent = 1 / (ratio + std::copysign(std::sqrt(1 + ratio * ratio), ratio));
        const R cosine = 1 / std::sqrt(1 + tangent * tangent);
        simd::rotate(&columns(0, p), &columns(0, q), cosine, cosine * tangent, rows);
        simd::rotate(&axes(0, p), &axes(0, q), cosine, cosine * tangent, axes.rows());
        squares[p] = dot(p, p);
        squares[q] = dot(q, q);
        rotated = true;
      }
    }
    return rotated;
  }
};

template <Real R>
struct BuresTerms {
  R squared_distance = 0;
  Vector<R> overlaps;  ///< The singular values σ.
};

/// The singular values as roots of the eigenvalues of the square, which is fastest, and a bound on the error in their
/// sum.
template <Real R>
std::pair<Vector<R>, R> roots_of_square(const Matrix<R>& matrix) {
  Vector<R> values = SymmetricEigen<R>(transpose_times(matrix, matrix), false).values;
  const R square_error = values.size() > 0 ? machine_epsilon * values.maxCoeff() : 0;
  R error = 0;
  for (R& value : values) {
    value = std::sqrt(std::max(value, R{0}));
    if (square_error > 0) error += square_error / (value + std::sqrt(square_error));
  }
  return {std::move(values), error};
}

/// The terms of a distance that will be added to `offset`, by the fastest method that keeps ten digits of the sum.
template <Real R>
BuresTerms<R> bures_terms(const Matrix<R>& source, const Matrix<R>& target, R offset) {
  const bool source_is_wide = source.cols() >= target.cols();
  const CrossFactor<R> cross(source_is_wide ? source : target, source_is_wide ? target : source);
  const bool equal = source.cols() == target.cols() && source == target;
  const R traces = squared_norm(source) + squared_norm(target);
  BuresTerms<R> terms;
  const auto suffices = [&](const Vector<R>& values, R error) {
    terms = {equal ? 0 : std::max(traces - 2 * cross.scale * values.sum(), R{0}), cross.scale * values};
    return equal || 4 * machine_epsilon * traces + cross.scale * error <= 1e-10 * (offset + terms.squared_distance);
  };
  // Pivoting puts the weakest direction last; a very short last column shows that the square would lose it.
  const Index rank = cross.matrix.cols();
  if (rank == 0 || cross.matrix.col(rank - 1).norm() > 1e-4) {
    const auto [values, error] = roots_of_square(cross.matrix);
    if (suffices(values, error)) return terms;
  }
  if (rank > 0) {
    const Vector<R> values = singular_values(cross.matrix);
    if (suffices(values, static_cast<R>(rank) * machine_epsilon * values.maxCoeff())) return terms;
  }
  AlignedFactors<R> aligned(source, target);
  return {aligned.squared_distance(), std::move(aligned.overlaps)};
}

}  // namespace ot::detail
