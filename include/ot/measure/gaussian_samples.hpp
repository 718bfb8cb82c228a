// From points to a Gaussian, and back.
#pragma once

#include <ot/core/options.hpp>
#include <ot/core/product.hpp>
#include <ot/core/random.hpp>
#include <ot/measure/gaussian.hpp>
#include <ot/measure/point_cloud.hpp>

namespace ot {

/// The Gaussian with the weighted mean and covariance of the points (the divisor is the total weight, not n − 1).
template <PointMeasure M>
[[nodiscard]] Gaussian<typename M::Scalar> fit_gaussian(const M& measure) {
  using Wide = std::common_type_t<typename M::Scalar, double>;
  const auto points = measure.points();
  const Index n = measure.size();
  const Index d = measure.dimension();
  detail::require_fits("fit_gaussian", d, d, sizeof(double), "reduce the dimension first");
  const Vector<Wide> shares = measure.masses() / measure.total_mass();

  // Sums are taken about the heaviest point, so that a distant origin costs no digits.
  const Index heaviest = std::ranges::max_element(shares) - shares.begin();
  Vector<Wide> mean = points.row(heaviest).transpose().template cast<Wide>();
  constexpr Index block = 256;
  const auto deviations = [&](Index first) -> Matrix<Wide> {
    return points.middleRows(first, std::min(block, n - first)).template cast<Wide>().rowwise() - mean.transpose();
  };
  Vector<Wide> offset = Vector<Wide>::Zero(d);
  for (Index first = 0; first < n; first += block) {
    const Matrix<Wide> rows = deviations(first);
    for (Index k = 0; k < d; ++k) offset[k] += detail::simd::dot(&rows(0, k), &shares[first], rows.rows());
  }
  mean += offset;

  Matrix<Wide> covariance = Matrix<Wide>::Zero(d, d);
  for (Index first = 0; first < n; first += block) {
    Matrix<Wide> rows = deviations(first);
    rows = shares.segment(first, rows.rows()).cwiseSqrt().eval().asDiagonal() * rows;
    covariance += detail::transpose_times(rows, rows);
  }
  return {mean, covariance};
}

/// `count` independent draws, one per row.
template <Real T>
[[nodiscard]] Matrix<T> sample(const Gaussian<T>& gaussian, Count count, Seed seed = {}) {
  using Wide = std::common_type_t<T, double>;
  const Index n = count.at_least(1, "sample: count");
  detail::require_fits("sample", n, gaussian.dimension(), sizeof(double), "draw in batches with different seeds");
  Matrix<Wide> normals(n, gaussian.factor().cols());
  detail::parallel_ranges(n, 256, 20 * static_cast<double>(normals.cols()), [&](Range rows) {
    detail::Random random(seed.value, rows.begin);
    for (Index i = rows.begin; i < rows.end; ++i) {
      for (Index k = 0; k < normals.cols(); ++k) normals(i, k) = random.normal();
    }
  });
  const Matrix<Wide> centred = detail::times_transpose(normals, gaussian.factor());
  return (centred.rowwise() + gaussian.mean().transpose().template cast<Wide>()).template cast<T>();
}

}  // namespace ot
