// Small weighted samples that stand for a large measure.
#pragma once

#include <ot/core/product.hpp>
#include <ot/core/random.hpp>

namespace ot::detail {

/// Distinct atoms in increasing order, with weights that make sums over them unbiased.
struct Coreset {
  IndexList indices;
  Eigen::VectorXd weights;
};

/// At most `count` atoms, one from each of `count` equal strata of `importance`. Their weights have the original total.
inline Coreset stratified_sample(const Eigen::VectorXd& weights, const Eigen::VectorXd& importance, Index count,
                                 Random& random) {
  const double stratum = importance.sum() / static_cast<double>(count);
  Coreset sample{.indices = {}, .weights = Eigen::VectorXd::Zero(count)};
  Index drawn = 0;
  double next = random.uniform() * stratum;
  double passed = 0;
  for (Index i = 0; i < weights.size(); ++i) {
    passed += importance[i];
    if (passed > next && drawn < count) sample.indices.push_back(i);
    for (; passed > next && drawn < count; next = (static_cast<double>(++drawn) + random.uniform()) * stratum) {
      sample.weights[sample.indices.size() - 1] += weights[i] / importance[i];
    }
  }
  sample.weights.conservativeResize(sample.indices.size());
  sample.weights *= weights.sum() / sample.weights.sum();
  return sample;
}

/// At most `count` points, half of them drawn by weight and half by weight times squared distance from the mean, so
/// that light and distant groups are seen. If there are no more than `count`, all the points of positive weight.
template <Real T>
Coreset coreset(const SharedMatrix<T>& points, const Eigen::VectorXd& weights, Index count, Random& random) {
  if ((weights.array() > 0).count() <= count) {
    Coreset all;
    for (Index i = 0; i < weights.size(); ++i) {
      if (weights[i] > 0) all.indices.push_back(i);
    }
    all.weights = gather(weights, all.indices);
    return all;
  }
  Eigen::VectorXd mean = Eigen::VectorXd::Zero(points.cols());
  Coreset pilot = stratified_sample(weights, weights, count, random);
  for (Index s = 0; s < pilot.indices.size(); ++s) {
    mean += pilot.weights[s] * points.map().row(pilot.indices[s]).transpose().template cast<double>();
  }
  mean /= pilot.weights.sum();
  Eigen::VectorXd importance(weights.size());
  parallel_ranges(points.rows(), 4096, static_cast<double>(points.cols()), [&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      double squares = 0;
      for (Index k = 0; k < points.cols(); ++k) squares += (points(i, k) - mean[k]) * (points(i, k) - mean[k]);
      importance[i] = weights[i] * squares;
    }
  });
  const double spread = importance.sum();
  if (!(spread > 0 && spread < infinity)) return pilot;
  importance = importance / spread + weights / weights.sum();
  return stratified_sample(weights, importance, count, random);
}

/// The given rows of a matrix, in that order.
template <Real T>
RowMatrix<T> gather_rows(const SharedMatrix<T>& matrix, const IndexList& indices) {
  RowMatrix<T> picked(indices.size(), matrix.cols());
  for (Index s = 0; s < indices.size(); ++s) picked.row(s) = matrix.map().row(indices[s]);
  return picked;
}

}  // namespace ot::detail
