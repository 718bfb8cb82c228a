// Nested partitions of a space. The cell of largest inertia is cut at its mean, across its principal axis. Nothing in
// that depends on the order of the atoms or on a rotation, so isometric spaces get isometric cells.
#pragma once

#include <ot/core/random.hpp>
#include <ot/core/symmetric_eigen.hpp>
#include <ot/measure/weights.hpp>
#include <ot/solver/gromov/distortion.hpp>
#include <ot/solver/gromov/flows.hpp>
#include <queue>

namespace ot::detail {

/// The points in the frame of their weighted principal axes, the widest first.
inline Eigen::MatrixXd on_principal_axes(Eigen::MatrixXd points, const Eigen::VectorXd& weights) {
  points.rowwise() -= tall_product(weights, points).row(0) / weights.sum();
  const SymmetricEigen<> axes(tall_product(points, weights.asDiagonal() * points), true);
  const Eigen::VectorXd negated = -axes.values;
  const IndexList order = ascending_order(negated.data(), negated.size());
  Eigen::MatrixXd frame(points.cols(), points.cols());
  for (Index k = 0; k < order.size(); ++k) frame.col(k) = axes.vectors.col(order[k]);
  return times(points, frame);
}

/// Points that are close where atoms have similar costs to all the others: a cloud's own, or a randomised SVD's.
/// `eccentricities` fix the order in which the atoms draw their random numbers.
inline Eigen::MatrixXd coordinates_of(const Space& space, const Eigen::VectorXd& weights,
                                      const Eigen::VectorXd& eccentricities) {
  if (const CloudRelation* cloud = space.cloud()) {
    return on_principal_axes(cloud->factor().middleCols(1, cloud->dimension()), weights);
  }
  constexpr Index rank = 12;
  const Eigen::VectorXd shares = weights / weights.sum();
  Eigen::MatrixXd probes(space.size(), rank);
  Random random(0);
  for (const Index i : ascending_order(eccentricities.data(), space.size())) {
    for (Index k = 0; k < rank; ++k) probes(i, k) = random.uniform() - 0.5;
  }
  const auto sketch = [&](Orientation first, Orientation second) {
    Eigen::MatrixXd basis = on_principal_axes(space.costs->apply(shares.asDiagonal() * probes, first), shares);
    const Eigen::VectorXd spreads = tall_product(basis.cwiseAbs2(), shares).cwiseSqrt();
    basis *= (spreads.array() + 1e-6 * spreads[0] + 1e-300).inverse().matrix().asDiagonal();
    return space.costs->apply(shares.asDiagonal() * basis, second);
  };
  Eigen::MatrixXd points = sketch(Orientation::transposed, Orientation::plain);
  if (!space.costs->is_symmetric()) append_columns(points, sketch(Orientation::plain, Orientation::transposed));
  return on_principal_axes(std::move(points), weights);
}

class CellTree {
 public:
  /// Both must outlive the tree. Atoms without weight are in no cell.
  CellTree(const RowMatrix<double>& points, const Eigen::VectorXd& weights)
      : points_(&points), weights_(&weights), order_(support_of(weights)) {
    add_cell({0, order_.size()});
  }

  /// Cuts until there are `count` cells or none can be cut. Returns the cell of each atom, or −1.
  IndexList refine(Index count) {
    while (cells_.size() < count && !widest_.empty()) {
      const Index cell = -widest_.top().second;
      widest_.pop();
      const Range whole = cells_[cell];
      const Index middle = cut(whole);
      if (middle == whole.begin || middle == whole.end) continue;
      cells_[cell].end = middle;
      rank(cell);
      add_cell({middle, whole.end});
    }
    IndexList labels(weights_->size(), -1);
    for (Index cell = 0; cell < cells_.size(); ++cell) {
      for (Index k = cells_[cell].begin; k < cells_[cell].end; ++k) labels[order_[k]] = cell;
    }
    return labels;
  }

 private:
  [[nodiscard]] auto point(Index k) const { return points_->row(order_[k]); }
  [[nodiscard]] double weight(Index k) const { return (*weights_)[order_[k]]; }

  void add_cell(Range range) {
    cells_.push_back(range);
    rank(cells_.size() - 1);
  }

  void centre_on(Range cell) {
    double mass = 0;
    mean_.setZero(points_->cols());
    for (Index k = cell.begin; k < cell.end; ++k) {
      mean_ += weight(k) * point(k);
      mass += weight(k);
    }
    mean_ /= mass;
  }

  void rank(Index cell) {
    if (cells_[cell].size() < 2) return;
    centre_on(cells_[cell]);
    double inertia = 0;
    for (Index k = cells_[cell].begin; k < cells_[cell].end; ++k)
      inertia += weight(k) * (point(k) - mean_).squaredNorm();
    if (inertia > 0) widest_.emplace(inertia, -cell);
  }

  /// The axis comes from two power iterations that start at the farthest point.
  Index cut(Range cell) {
    centre_on(cell);
    std::pair<double, Index> farthest{0, cell.begin};
    for (Index k = cell.begin; k < cell.end; ++k) farthest = std::max(farthest, {(point(k) - mean_).squaredNorm(), k});
    axis_ = point(farthest.second) - mean_;
    for (Index round = 0; round < 2; ++round) {
      image_.setZero(axis_.size());
      axis_.normalize();
      for (Index k = cell.begin; k < cell.end; ++k) {
        image_ += weight(k) * axis_.dot(point(k) - mean_) * (point(k) - mean_);
      }
      axis_ = image_ / std::max(image_.cwiseAbs().maxCoeff(), 1e-300);
    }
    const auto is_behind = [&](Index i) { return axis_.dot(points_->row(i) - mean_) <= 0; };
    return std::partition(order_.begin() + cell.begin, order_.begin() + cell.end, is_behind) - order_.begin();
  }

  const RowMatrix<double>* points_;
  const Eigen::VectorXd* weights_;
  IndexList order_;
  Buffer<Range> cells_;                                   // Within order_.
  std::priority_queue<std::pair<double, Index>> widest_;  // The inertia, and minus the cell.
  Eigen::RowVectorXd mean_;
  Eigen::RowVectorXd axis_;
  Eigen::RowVectorXd image_;
};

}  // namespace ot::detail
