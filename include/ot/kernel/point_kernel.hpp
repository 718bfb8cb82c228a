// The panel kernel of points in kd order (Schmitzer's truncated and multiscale scheme). Blocks are compact in space, so
// most hold no mass at small ε; and runs of neighbours merge into the points of a coarser problem.
#pragma once

#include <ot/kernel/panel/kd_screen.hpp>
#include <ot/kernel/panel_kernel.hpp>

namespace ot::detail {

/// Points merged into the weighted centres of their runs.
struct MergedPoints {
  /// A side with too few points to gain from merging stays as it is.
  static constexpr Index least_points = 256;
  static constexpr Index run = 4;

  MergedPoints(const Points& fine, const Eigen::VectorXd& masses) : points(fine), weights(masses) {
    if (fine.size() < least_points) return;
    RowMatrix<double> centres(divide_up(fine.size(), run), fine.dimension());
    weights.resize(centres.rows());
    for (Index c = 0; c < centres.rows(); ++c) {
      const Range members = task_range(c, run, fine.size());
      weights[c] = masses.segment(members.begin, members.size()).sum();
      centres.row(c) = fine.matrix().row(members.begin);
      for (Index i = members.begin + 1; i < members.end && weights[c] > 0; ++i) {
        centres.row(c) += masses[i] / weights[c] * (fine.matrix().row(i) - fine.matrix().row(members.begin));
      }
    }
    points = Points(std::move(centres));
  }

  /// The mean cost of moving a point to its centre.
  template <Metric M>
  [[nodiscard]] double blur(const PointCost<M>& cost, const Points& fine, const Eigen::VectorXd& masses) const {
    if (fine.size() == points.size()) return 0;
    double sum = 0;
    for (Index i = 0; i < fine.size(); ++i)
      sum += masses[i] * cost_between(cost.metric(), fine.point(i), points.point(i / run), fine.dimension());
    return sum / masses.sum();
  }

  Points points;
  Eigen::VectorXd weights;
};

template <Metric M>
class PointKernel final : public PanelKernel {
 public:
  PointKernel(const PointCost<M>& cost, Eigen::VectorXd a, Eigen::VectorXd b, double memory)
      : PanelKernel(panels_of(cost), panels_of(cost.transposed()), std::move(a), std::move(b), memory, false),
        cost_(cost) {}

  [[nodiscard]] std::optional<Coarsening> coarsen(double blur_limit) const override {
    if (!order_pays(cost_) || std::max(cost_.rows(), cost_.cols()) < MergedPoints::least_points) return {};
    const MergedPoints x(cost_.sources(), a());
    const MergedPoints y(cost_.targets(), b());
    const double blur = (x.blur(cost_, cost_.sources(), a()) + y.blur(cost_, cost_.targets(), b())) / 2;
    if (blur > blur_limit) return {};
    const PanelCost across = panels_of({cost_.metric(), cost_.targets(), x.points});
    return Coarsening{.kernel = std::make_unique<PointKernel>(PointCost{cost_.metric(), x.points, y.points}, x.weights,
                                                              y.weights, memory()),
                      .blur = blur,
                      .lift = [across, a = x.weights](const Eigen::VectorXd& f, double epsilon) {
                        return row_softmin<float>(across, f, a, epsilon);
                      }};
  }

  /// Small problems are faster in the caller's order.
  static bool order_pays(const PointCost<M>& cost) { return cost.rows() * cost.cols() > 400 * 400; }

 private:
  static PanelCost panels_of(const PointCost<M>& cost) {
    PanelCost panels(cost, 0.25 + 0.02 * static_cast<double>(cost.dimension()));
    if (cost.dimension() <= most_screened_dimensions && cost.cols() >= 2048 && order_pays(cost)) {
      panels.screen_for = KdScreen<M>::maker(cost);
    }
    return panels;
  }

  PointCost<M> cost_;
};

}  // namespace ot::detail
