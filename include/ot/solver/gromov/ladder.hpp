// Ever coarser copies of an instance. A coarse cost is the mean over two cells, so a coarse plan has, up to a constant,
// the square loss of the plan that spreads it evenly over the cells.
#pragma once

#include <ot/solver/exact/level.hpp>
#include <ot/solver/gromov/cell_tree.hpp>
#include <ot/solver/gromov/gradient.hpp>
#include <ot/solver/gromov/instance.hpp>

namespace ot::detail {

/// How the atoms of one space merge into cells.
class Merge {
 public:
  Merge(IndexList cells, const Eigen::VectorXd& weights)
      : labels_(std::move(cells)), masses_(Eigen::VectorXd::Zero(std::ranges::max(labels_) + 1)) {
    group_by(support_of(weights), size(), [&](Index i) { return labels_[i]; }, members_, starts_);
    for (const Index i : members_) masses_[labels_[i]] += weights[i];
    shares_.setZero(weights.size());
    for (const Index i : members_) shares_[i] = weights[i] / masses_[labels_[i]];
  }

  [[nodiscard]] Index size() const { return masses_.size(); }
  [[nodiscard]] const Eigen::VectorXd& masses() const { return masses_; }

  [[nodiscard]] MassQueue members(Index cell, const Eigen::VectorXd& weights) const {
    return {members_.data() + starts_[cell], members_.data() + starts_[cell + 1], weights};
  }

  /// The mean row of each cell.
  [[nodiscard]] Eigen::MatrixXd mean_rows(const Eigen::MatrixXd& values) const {
    Eigen::MatrixXd means = Eigen::MatrixXd::Zero(size(), values.cols());
    for (Index k = 0; k < values.cols(); ++k) {
      for (const Index i : members_) means(labels_[i], k) += shares_[i] * values(i, k);
    }
    return means;
  }

  /// The mean of each block of a matrix with contiguous rows. A block is forbidden only if all of its pairs are.
  [[nodiscard]] RowMatrix<double> mean_blocks(const SharedMatrix<double>& values, const Merge& cols) const {
    RowMatrix<double> means(size(), cols.size());
    const Index work_each = values.cols() * members_.size() / size();
    parallel_ranges(size(), 16, static_cast<double>(work_each), [&](Range cells) {
      for (Index cell = cells.begin; cell < cells.end; ++cell) {
        Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(cols.size());
        Eigen::ArrayXd counted = sums;
        for (Index k = starts_[cell]; k < starts_[cell + 1]; ++k) {
          const double* row = &values(members_[k], 0);
          for (const Index j : cols.members_) {
            if (row[j] == infinity) continue;
            const double share = shares_[members_[k]] * cols.shares_[j];
            sums[cols.labels_[j]] += share * row[j];
            counted[cols.labels_[j]] += share;
          }
        }
        means.row(cell) = (counted > 0).select(sums / counted, infinity).transpose();
      }
    });
    return means;
  }

  [[nodiscard]] SharedRelation merged(const Space& space, bool factored) const {
    if (const CloudRelation* cloud = space.cloud()) {
      const SharedRelation cells = std::make_shared<const CloudRelation>(mean_rows(cloud->factor()));
      return factored ? cells : stored(cells);
    }
    return std::make_shared<const DenseRelation>(mean_blocks(space.costs->matrix(), *this),
                                                 space.costs->is_symmetric());
  }

 private:
  IndexList labels_;
  Eigen::VectorXd masses_;
  Eigen::VectorXd shares_;  // Of each atom in its cell.
  IndexList members_;
  IndexList starts_;
};

/// Rung 0 is the instance itself; each further one has about a quarter of the atoms.
class Ladder {
 public:
  explicit Ladder(const Instance& finest) : finest_(&finest) {
    const Index size = std::max(finest.rows(), finest.cols());
    if (size <= small_space) return;
    BothSides<Eigen::MatrixXd> axes{coordinates_of(finest.distortion.x, finest.a(), finest.product.rows),
                                    coordinates_of(finest.distortion.y, finest.b(), finest.product.cols)};
    IndexList counts(1, 64);
    while (counts.back() * 8 <= size) counts.push_back(counts.back() * 4);
    BothSides<Buffer<IndexList>> labels;
    parallel_for(2, 100 * static_cast<double>(size), [&](Index task) {
      const SideIndex side = task == 0 ? row_side : col_side;
      const RowMatrix<double> points = axes[side].leftCols(std::min<Index>(axes[side].cols(), 32));
      CellTree tree(points, side == row_side ? finest.a() : finest.b());
      for (const Index count : counts) labels[side].push_back(tree.refine(count));
    });
    for (const SideIndex side : {row_side, col_side})
      axes_[0][side] = axes[side].leftCols(std::min<Index>(axes[side].cols(), 6));
    for (Index k = counts.size() - 1; k >= 0; --k) {
      const auto parents = [&](SideIndex side) {
        return k + 1 == counts.size() ? labels[side][k] : parents_of(labels[side][k + 1], labels[side][k]);
      };
      add_rung(parents(row_side), parents(col_side));
    }
  }

  [[nodiscard]] Index coarsest() const { return rungs_.size(); }
  [[nodiscard]] const Instance& operator[](Index rung) const {
    return rung == 0 ? *finest_ : rungs_[rung - 1].instance;
  }

  /// A plan on the next finer rung that sends the same masses between cells. Under semi-relaxed marginals a cell may
  /// get more than it weighs, and its atoms then take turns.
  [[nodiscard]] Blend lift(Index rung, const Blend& plan) const {
    const Instance& finer = (*this)[rung - 1];
    const BothSides<Merge>& merges = rungs_[rung - 1].merges;
    Buffer<MassQueue> rows(merges[row_side].size());
    Buffer<MassQueue> cols(merges[col_side].size());
    Flows flows;
    for (const Flow& flow : plan.flows) {
      for (double left = flow.mass; left > 1e-9 * flow.mass;) {
        if (rows[flow.row].empty()) rows[flow.row] = merges[row_side].members(flow.row, finer.a());
        if (cols[flow.col].empty()) cols[flow.col] = merges[col_side].members(flow.col, finer.b());
        // A weightless cell that has to take mass would otherwise take it in countless turns.
        const double room = std::min(rows[flow.row].left(), std::max(cols[flow.col].left(), flow.mass / 64));
        flows.push_back(flow_at(rows[flow.row].atom(), cols[flow.col].atom(), std::min(left, room)));
        rows[flow.row].take(flows.back().mass);
        cols[flow.col].take(flows.back().mass);
        left -= flows.back().mass;
      }
    }
    return {plan.product, sorted(std::move(flows))};
  }

  /// The coordinates of the atoms on the first principal axes; empty if there is only one rung.
  [[nodiscard]] const BothSides<Eigen::MatrixXd>& axes(Index rung) const { return axes_[rung]; }

 private:
  struct Rung {
    BothSides<Merge> merges;
    Instance instance;
  };

  static IndexList parents_of(const IndexList& finer, const IndexList& coarser) {
    IndexList parents(std::ranges::max(finer) + 1);
    for (Index i = 0; i < finer.size(); ++i) {
      if (finer[i] >= 0) parents[finer[i]] = coarser[i];
    }
    return parents;
  }

  void add_rung(IndexList row_cells, IndexList col_cells) {
    const Instance& finer = (*this)[coarsest()];
    Merge rows(std::move(row_cells), finer.a());
    Merge cols(std::move(col_cells), finer.b());
    const bool factored = finer.is_factored() && std::max(rows.size(), cols.size()) > small_space;
    Features features;
    if (finer.features.is_stored()) {
      features = Features(rows.mean_blocks(view(finer.features.values()), cols));
    } else if (finer.features) {
      features = {rows.mean_rows(finer.features.left()), cols.mean_rows(finer.features.right()), false};
    }
    Instance instance(
        finer.distortion.between(rows.merged(finer.distortion.x, factored), cols.merged(finer.distortion.y, factored)),
        factored ? features : features.stored(), finer.alpha, Histogram{rows.masses()}, Histogram{cols.masses()},
        finer.polytope, finer.mass);
    axes_.push_back({rows.mean_rows(axes_.back()[row_side]), cols.mean_rows(axes_.back()[col_side])});
    rungs_.push_back({{std::move(rows), std::move(cols)}, std::move(instance)});
  }

  const Instance* finest_;
  Buffer<Rung> rungs_;
  Buffer<BothSides<Eigen::MatrixXd>> axes_{1};
};

}  // namespace ot::detail
