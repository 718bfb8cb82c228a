// The absorbed kernel between two grids under a cost that sums over the axes: a product of one stage per axis, so time
// and memory follow the number of cells times the width of the blur.
#pragma once

#include <ot/kernel/grid/axis_stage.hpp>

namespace ot::detail {

struct GridCost {
  std::vector<Axis> sources;
  std::vector<Axis> targets;
  AxisTerm term;

  [[nodiscard]] GridCost transposed() const { return {targets, sources, term}; }
};

class SeparableMatrix {
 public:
  /// Kᵢⱼ = bⱼ exp((fᵢ + gⱼ − Cᵢⱼ)/ε), with at most `dropped` of each row left out. f is softmin().
  SeparableMatrix(const GridCost& cost, const Eigen::VectorXd& g, const Eigen::VectorXd& b, double epsilon,
                  double dropped)
      : softmin_(g + epsilon * log_of(b)) {
    for (std::size_t k = 0; k < cost.sources.size(); ++k) {
      const double margin = std::log(static_cast<double>(3 * cost.targets[k].size) / dropped);
      stages_.emplace_back(cost.sources[k], cost.targets[k], cost.term, epsilon, margin, softmin_);
    }
    softmin_ = (-softmin_).cwiseMin(unreachable);
  }

  [[nodiscard]] const Eigen::VectorXd& softmin() const { return softmin_; }

  /// Replaces the values by their product with K or Kᵀ.
  void multiply(Eigen::VectorXd& values, Orientation orientation, Eigen::VectorXd& scratch) const {
    for (Index k = 0; k < stages_.size(); ++k) {
      if (orientation == Orientation::plain) {
        stages_[k].apply(values, scratch);
      } else {
        stages_[stages_.size() - 1 - k].apply_transpose(values, scratch);
      }
      values.swap(scratch);
    }
  }

  /// ⟨C, diag(masses) K⟩: the masses flow back through the stages, and pay for one axis in each.
  [[nodiscard]] double cost(Eigen::VectorXd masses) const {
    double sum = 0;
    Eigen::VectorXd before;
    Eigen::VectorXd mean_costs;
    for (Index k = stages_.size() - 1; k >= 0; --k) {
      stages_[k].apply_transpose(masses, before);
      stages_[k].apply(Eigen::VectorXd::Ones(before.size()), mean_costs, true);
      sum += masses.dot(mean_costs);
      masses.swap(before);
    }
    return sum;
  }

  /// Lists the entries of a row that exceed `least`.
  void list_row(Index row, double least, IndexList& cols, Buffer<double>& values) const {
    cols.clear();
    values.clear();
    list_from(stages_.size() - 1, row, 1, least, cols, values);
  }

 private:
  void list_from(Index stage, Index place, double share, double least, IndexList& cols, Buffer<double>& values) const {
    stages_[stage].for_each_entry(place, [&](Index input, double entry) {
      if (!(share * entry > least)) return;
      if (stage > 0) return list_from(stage - 1, input, share * entry, least, cols, values);
      cols.push_back(input);
      values.push_back(share * entry);
    });
  }

  Eigen::VectorXd softmin_;
  Buffer<AxisStage> stages_;
};

}  // namespace ot::detail
