// Singular values without forming a square, after Golub and Kahan: each is right to a few roundings of the largest.
#pragma once

#include <ot/core/sort.hpp>
#include <ot/core/symmetric_eigen.hpp>

namespace ot::detail {

/// A has at least as many rows as columns, and its largest entry is near 1. The values ascend.
template <std::same_as<double> R>
Vector<R> singular_values(Matrix<R> A) {
  const Index cols = A.cols();
  Vector<R> band = Vector<R>::Zero(2 * cols);
  Vector<R> row(cols);
  Vector<R> image(A.rows());
  // Reflections from the left and the right leave two diagonals, which `band` interleaves.
  for (Index k = 0; k < cols; ++k) {
    const Index height = A.rows() - k;
    R* left = &A(k, k);
    band[2 * k] = make_reflection(left, height);
    if (k + 1 == cols) break;
    for (Index c = k + 1; c < cols; ++c) {
      simd::add_scaled(&A(k, c), -simd::dot(left, &A(k, c), height), left, height);
      row[c] = A(k, c);
    }
    band[2 * k + 1] = make_reflection(&row[k + 1], cols - k - 1);
    image.setZero();
    for (Index c = cols - 1; c > k; --c) simd::add_scaled(image.data(), row[c], &A(k + 1, c), height - 1);
    for (Index c = k + 1; c < cols; ++c) simd::add_scaled(&A(k + 1, c), -row[c], image.data(), height - 1);
  }
  // The eigenvalues of the symmetric matrix with that band are the singular values and their negatives.
  Vector<R> signed_values = SymmetricEigen<R>(std::move(band)).values;
  KeySorter<R>{}.sort(signed_values.data(), signed_values.size());
  return signed_values.tail(cols).cwiseAbs();
}

}  // namespace ot::detail
