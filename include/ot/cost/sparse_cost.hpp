// A cost given as a sparse matrix. An absent entry forbids its pair; a stored zero is an allowed pair.
#pragma once

#include <Eigen/SparseCore>
#include <ot/cost/listed_cost.hpp>
#include <ot/measure/weights.hpp>

namespace ot {

template <Real T>
class SparseCost {
 public:
  using Scalar = T;

  template <class S>
  explicit SparseCost(const Eigen::SparseMatrixBase<S>& matrix)
      : listed_(matrix.rows(), matrix.cols(), allowed_pairs(matrix.derived().eval())) {}

  template <DiscreteMeasure Mu, DiscreteMeasure Nu>
  [[nodiscard]] detail::ListedCost bind(const Mu& mu, const Nu& nu) const {
    detail::require_cost_shape("SparseCost", listed_.rows(), listed_.cols(), mu.size(), nu.size());
    return listed_;
  }

 private:
  template <class S>
  static detail::Pairs allowed_pairs(const S& matrix) {
    detail::Pairs pairs;
    for (Index outer = 0; outer < matrix.outerSize(); ++outer) {
      for (Eigen::InnerIterator<S> entry(matrix, outer); entry; ++entry) {
        const auto value = static_cast<double>(entry.value());
        detail::require_valid_cost("SparseCost", entry.row(), entry.col(), value);
        if (value < infinity) pairs.push_back(detail::pair_at(entry.row(), entry.col(), value));
      }
    }
    return pairs;
  }

  detail::ListedCost listed_;
};

template <class S>
SparseCost(const Eigen::SparseMatrixBase<S>&) -> SparseCost<RealOf<S>>;

}  // namespace ot
