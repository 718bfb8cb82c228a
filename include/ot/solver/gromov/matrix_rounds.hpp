// The rounds of EntropicGromov on stored costs. The state is the whole gradient of the distortion, row by row. Its two
// matrix products are taken in float, on the change since the last plan that was taken in double.
#pragma once

#include <ot/solver/gromov/gradient.hpp>
#include <ot/solver/gromov/inner_sinkhorn.hpp>

namespace ot::detail {

/// A D Bᵀ, plus Aᵀ D B unless both are symmetric. D and the result are held transposed.
template <Real U>
Matrix<U> dense_sandwich(const SharedMatrix<U>& A, const Matrix<U>& Dt, const SharedMatrix<U>& B, bool symmetric) {
  Matrix<U> sum = product(B.transposed(), view(product(view(Dt), symmetric ? A.transposed() : A)));
  if (!symmetric) sum += product(B, view(product(view(Dt), A.transposed())));
  return sum;
}

template <Real T>
class MatrixRounds {
 public:
  MatrixRounds(const Instance& instance, InnerSinkhorn<T> inner)
      : instance_(&instance),
        inner_(std::move(inner)),
        A_(instance.distortion.x.cross->matrix()),
        B_(instance.distortion.y.cross->matrix()),
        sizes_{largest(A_), largest(B_)},
        A_single_(A_.map() / sizes_[row_side]),
        B_single_(B_.map() / sizes_[col_side]),
        plan_(instance.cols(), instance.rows()),
        anchor_(Eigen::MatrixXd::Zero(plan_.rows(), plan_.cols())),
        anchor_image_(anchor_) {}

  Eigen::VectorXd state_of(const Blend& plan) {
    plan_ = plan.product * instance_->product_factor() * instance_->b() * instance_->a().transpose();
    for (const Flow& flow : plan.flows) plan_(flow.col, flow.row) += flow.mass;
    return image(infinity);
  }

  template <Plan Earlier>
  Eigen::VectorXd state_of(const Earlier& plan) {
    plan_ = plan.dense().transpose().template cast<double>();
    return image(0);
  }

  /// How many of a state's first numbers are no entries of the gradient.
  [[nodiscard]] static Index hidden() { return 0; }

  /// The entries of the image may be off by `allowed`.
  EntropicRound<T> apply(const Eigen::VectorXd& state, double tolerance, double allowed) {
    RowMatrix<double> values = RowMatrix<double>::Map(state.data(), plan_.cols(), plan_.rows());
    if (instance_->features) values += instance_->weighted_features();
    const MatrixCost<double> cost(std::move(values));
    EntropicRound<T> round = inner_.solve(cost, Eigen::VectorXd::Zero(cost.cols()), tolerance);
    form_plan(cost, round.inner);
    measure(round, allowed);
    return round;
  }

  /// Takes the cost of a round again, in double.
  void polish(EntropicRound<T>& round) {
    if (round.noise == 0) return;
    plan_.setZero();
    round.inner.plan.for_each([&](Index i, Index j, double mass) { plan_(j, i) = mass; });
    measure(round, 0);
  }

 private:
  static double largest(const SharedMatrix<double>& matrix) {
    return std::max(matrix.map().cwiseAbs().maxCoeff(), 1e-150);
  }

  /// The columns of Pᵀ are those of the plan of the mirrored problem.
  void form_plan(const MatrixCost<double>& cost, const Result<ScaledPlan<T>>& result) {
    const KernelRequest mirrored{inner_.request().b, inner_.request().a, {}};
    const auto tiles = [&](Range rows, Range cols, double* out, Index stride) { cost.tile(rows, cols, out, stride); };
    const TileFunction plan_rows = plan_columns(tiles, result.g, result.f, mirrored, result.epsilon);
    parallel_ranges(cost.rows(), 16, static_cast<double>(cost.cols()),
                    [&](Range rows) { plan_rows(rows, {0, cost.cols()}, &plan_(0, rows.begin), cost.cols()); });
  }

  void measure(EntropicRound<T>& round, double allowed) {
    round.image = image(allowed);
    round.noise = noise_;
    round.cost = std::max(simd::dot(round.image.data(), plan_.data(), plan_.size()) / 2, 0.0);
    if (!instance_->features) return;
    const auto masses = plan_.transpose().array();
    round.cost += (masses > 0).select(masses * instance_->weighted_features().array(), 0).sum();
  }

  Eigen::VectorXd image(double allowed) {
    const Distortion& loss = instance_->distortion;
    const double change = (plan_ - anchor_).cwiseAbs().sum();
    const double unit = change * sizes_[row_side] * sizes_[col_side];
    const bool single = change > 0 && plan_.size() > small_space * small_space && 2e-7 * unit < allowed;
    noise_ = single ? 2e-7 * unit : 0;
    Eigen::MatrixXf rest;
    if (single) {
      // Entries that are negligible are left out, since products of them would be slow denormals.
      const Eigen::MatrixXf difference = (plan_ - anchor_).unaryExpr([scale = 1 / change](double mass) {
        return std::abs(mass * scale) > 1e-20 ? static_cast<float>(mass * scale) : 0.0F;
      });
      rest = dense_sandwich(A_single_, difference, B_single_, loss.is_symmetric());
    } else {
      anchor_ = plan_.unaryExpr([least = 1e-100 * plan_.sum()](double mass) { return mass > least ? mass : 0.0; });
      anchor_image_ = dense_sandwich(A_, anchor_, B_, loss.is_symmetric());
    }
    const Eigen::VectorXd rows = instance_->alpha * loss.x.own_gradient(plan_.colwise().sum().transpose());
    const Eigen::VectorXd cols = instance_->alpha * loss.y.own_gradient(plan_.rowwise().sum());
    const double factor = -instance_->alpha * loss.cross_weight * (loss.is_symmetric() ? 2 : 1);
    Eigen::VectorXd state(plan_.size());
    parallel_ranges(rows.size(), 32, static_cast<double>(cols.size()), [&](Range range) {
      for (Index i = range.begin; i < range.end; ++i) {
        auto row = state.segment(i * cols.size(), cols.size());
        row = (factor * anchor_image_.col(i) + cols).array() + rows[i];
        if (single) row += factor * unit * rest.col(i).cast<double>();
      }
    });
    return state;
  }

  const Instance* instance_;
  InnerSinkhorn<T> inner_;
  SharedMatrix<double> A_;
  SharedMatrix<double> B_;
  BothSides<double> sizes_;
  SharedMatrix<float> A_single_;  // A over its largest entry.
  SharedMatrix<float> B_single_;
  Eigen::MatrixXd plan_;  // Transposed, as the next two are.
  Eigen::MatrixXd anchor_;
  Eigen::MatrixXd anchor_image_;
  double noise_ = 0;  // Of the last image.
};

}  // namespace ot::detail
