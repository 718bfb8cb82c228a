// The landmarks of a Nyström approximation, chosen by pivoted Cholesky among candidates: points that cover the clouds
// where there are few dimensions, and the centres of k-means where there are many.
#pragma once

#include <ot/core/simd_vector.hpp>
#include <ot/core/vector_math.hpp>
#include <ot/cost/adaptors/cloud_cost.hpp>
#include <ot/measure/k_means.hpp>

namespace ot::detail {

struct Landmarks {
  Points points;
  Eigen::MatrixXd whitener;  ///< The inverse of the Cholesky factor of their own kernel matrix.
};

/// One point from each occupied cell of a grid, which reaches the tails, and a random few, which follow the bulk.
inline IndexList covering_points(const RowMatrix<double>& points, Index count, Random random) {
  const Eigen::RowVectorXd low = points.colwise().minCoeff();
  const double extent = (points.colwise().maxCoeff() - low).maxCoeff();
  const double side = std::ceil(std::pow(static_cast<double>(2 * count), 1 / static_cast<double>(points.cols())));
  const double scale = extent > 0 ? (side - 1e-6) / extent : 0;
  Buffer<char> taken(static_cast<Index>(std::pow(side, points.cols())));
  IndexList picked;
  for (Index i = 0; i < points.rows(); ++i) {
    double cell = 0;
    for (Index k = 0; k < points.cols(); ++k) cell = cell * side + std::floor((points(i, k) - low[k]) * scale);
    if (std::exchange(taken[static_cast<Index>(cell)], 1) == 0) picked.push_back(i);
  }
  while (picked.size() < count) picked.push_back(random.below(points.rows()));
  for (Index extra = 0; extra < count / 4; ++extra) picked.push_back(random.below(points.rows()));
  return picked;
}

inline Points landmark_candidates(const CloudCost& cost, const Eigen::VectorXd& a, const Eigen::VectorXd& b, Index rank,
                                  std::uint64_t seed) {
  RowMatrix<double> all(a.size() + b.size(), cost.sources.dimension());
  all << cost.sources.matrix(), cost.targets.matrix();
  if (all.rows() <= rank) return Points(std::move(all));
  if (all.cols() > 4) {
    Eigen::VectorXd weights(all.rows());
    weights << a / a.sum(), b / b.sum();
    return Points(k_means(view(all), weights, {.clusters = rank, .seed = seed, .iterations = 5}).centres);
  }
  const Index count = std::max<Index>(8 * rank, 1024);
  if (all.rows() <= 2 * count) return Points(std::move(all));
  return Points(gather_rows(view(all), covering_points(all, count, Random(seed))));
}

/// Each landmark is the candidate that the earlier ones explain worst. There are fewer than `rank` if they suffice.
inline Landmarks choose_landmarks(const CloudCost& cost, const Points& candidates, Index rank, double epsilon) {
  const Index count = candidates.size();
  rank = std::min(rank, count);
  require_fits("the landmarks' kernel", count, rank, sizeof(double), "lower .rank");
  const CostBlock among = cost.between(candidates, candidates);
  Eigen::VectorXd residuals(count);
  for (Index i = 0; i < count; ++i) residuals[i] = std::exp(-among.entry(i, i) / epsilon);
  const double negligible = 1e-11 * residuals.maxCoeff();
  Eigen::MatrixXd columns(count, rank);
  Eigen::VectorXd column(count);
  IndexList chosen;
  for (Index k = 0; k < rank; ++k) {
    Index pivot = 0;
    const double largest = residuals.maxCoeff(&pivot);
    if (!(largest > negligible)) break;
    among.tile({pivot, pivot + 1}, {0, count}, column.data(), count);
    column = exp_of(column / -epsilon);
    for (Index l = 0; l < k; ++l) simd::add_scaled(column.data(), -columns(pivot, l), &columns(0, l), count);
    columns.col(k) = column / std::sqrt(largest);
    residuals -= columns.col(k).cwiseAbs2();
    residuals[pivot] = 0;
    chosen.push_back(pivot);
  }
  require(!chosen.empty(), "the kernel exp(-C/epsilon) leaves the range of a double between a point and itself: ",
          "raise epsilon, or use the cost without an adaptor");
  RowMatrix<double> inverse = RowMatrix<double>::Identity(chosen.size(), chosen.size());
  for (Index k = 0; k < chosen.size(); ++k) {
    for (Index l = 0; l < k; ++l) simd::add_scaled(&inverse(k, 0), -columns(chosen[k], l), &inverse(l, 0), l + 1);
    inverse.row(k) /= columns(chosen[k], k);
  }
  return {candidates.subset(chosen), inverse};
}

}  // namespace ot::detail
