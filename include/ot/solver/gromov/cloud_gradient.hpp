// The gradient for squared Euclidean clouds. It depends on the plan only through a few moments, and up to row and
// column offsets it is the squared distance between two clouds in d + 1 dimensions: time and memory are linear.
#pragma once

#include <ot/core/symmetric_eigen.hpp>
#include <ot/solver/gromov/gradient.hpp>

namespace ot::detail {

/// FᵀP F′, Fᵀ diag(P1) F and F′ᵀ diag(Pᵀ1) F′, for the factors F and F′ of the two clouds.
struct CloudMoments {
  Eigen::MatrixXd cross;
  Eigen::MatrixXd rows;
  Eigen::MatrixXd cols;

  static CloudMoments of(const CloudRelation& x, const CloudRelation& y, const Flows& flows) {
    Eigen::MatrixXd moved = Eigen::MatrixXd::Zero(x.size(), y.factor().cols());
    parallel_for(moved.cols(), static_cast<double>(flows.size() * moved.cols()), [&](Index k) {
      for (const Flow& flow : flows) moved(flow.row, k) += flow.mass * y.factor()(flow.col, k);
    });
    const FlowSums sums(flows, x.size(), y.size());
    return {tall_product(x.factor(), moved), x.moments(sums.rows), y.moments(sums.cols)};
  }

  void add(double factor, const CloudMoments& other) {
    cross += factor * other.cross;
    rows += factor * other.rows;
    cols += factor * other.cols;
  }

  /// S K S′, for moments K.
  static Eigen::MatrixXd mixed(const Eigen::MatrixXd& moments) {
    return CloudRelation::mix(CloudRelation::mix(moments).transpose()).transpose();
  }

  [[nodiscard]] double distortion() const {
    const auto square = [](const Eigen::MatrixXd& moments) { return mixed(moments).cwiseProduct(moments).sum(); };
    return square(rows) + square(cols) - 2 * square(cross);
  }
};

inline CloudMoments blend_moments(const Instance& instance, const Blend& plan) {
  const CloudRelation& x = *instance.distortion.x.cloud();
  const CloudRelation& y = *instance.distortion.y.cloud();
  CloudMoments moments = CloudMoments::of(x, y, plan.flows);
  if (plan.product == 0) return moments;
  const Eigen::MatrixXd rows = x.moments(instance.a() / instance.mu.total_mass());
  const Eigen::MatrixXd cols = y.moments(instance.b() / instance.nu.total_mass());
  moments.add(plan.product * instance.mass, {rows.col(0).lazyProduct(cols.row(0)), rows, cols});
  return moments;
}

/// The gradient of the whole objective, with its features, at a plan of these moments.
inline FactoredGradient cloud_gradient(const Instance& instance, const CloudMoments& moments) {
  const CloudRelation& x = *instance.distortion.x.cloud();
  const CloudRelation& y = *instance.distortion.y.cloud();
  const double alpha = instance.alpha;
  FactoredGradient gradient{2 * alpha * x.squares_from(moments.rows), 2 * alpha * y.squares_from(moments.cols),
                            times(x.factor(), Eigen::MatrixXd(-4 * alpha * CloudMoments::mixed(moments.cross))),
                            y.factor()};
  if (instance.features) {
    append_columns(gradient.left, (1 - alpha) * instance.features.left());
    append_columns(gradient.right, instance.features.right());
  }
  return gradient;
}

/// A factored gradient as ‖uᵢ − vⱼ‖² + rowsᵢ + colsⱼ, where the clouds u and v have the same mean and covariance.
struct DistanceForm {
  explicit DistanceForm(const FactoredGradient& gradient) {
    const Eigen::RowVectorXd left_mean = gradient.left.colwise().mean();
    const Eigen::RowVectorXd right_mean = gradient.right.colwise().mean();
    const Eigen::RowVectorXd sizes = gradient.right.cwiseAbs().colwise().maxCoeff().cwiseMax(1e-300);
    u = (gradient.left.rowwise() - left_mean) * (-0.5 * sizes).asDiagonal();
    v = (gradient.right.rowwise() - right_mean) * sizes.cwiseInverse().asDiagonal();
    rows = gradient.rows + times(gradient.left, Eigen::MatrixXd(right_mean.transpose()));
    cols = gradient.cols + times(v, Eigen::MatrixXd(left_mean.cwiseProduct(sizes).transpose()));
    rescale_axes(v, u, 0.5);
    rescale_axes(u, v, 0.25);
    rows -= u.rowwise().squaredNorm();
    cols -= v.rowwise().squaredNorm();
  }

  [[nodiscard]] PointCost<SqEuclidean> distances() const { return {{}, Points(u), Points(v)}; }

  /// The gradient up to one constant: each side's offsets become one more coordinate.
  [[nodiscard]] PointCost<SqEuclidean> distances_with_offsets() const {
    RowMatrix<double> x(u.rows(), u.cols() + 2);
    RowMatrix<double> y(v.rows(), v.cols() + 2);
    x << u, (rows.array() - rows.minCoeff()).sqrt().matrix(), Eigen::VectorXd::Zero(u.rows());
    y << v, Eigen::VectorXd::Zero(v.rows()), (cols.array() - cols.minCoeff()).sqrt().matrix();
    return {{}, Points(std::move(x)), Points(std::move(y))};
  }

  Eigen::MatrixXd u;
  Eigen::MatrixXd v;
  Eigen::VectorXd rows;
  Eigen::VectorXd cols;

 private:
  /// Turns both to the principal axes of `own`, and moves each axis's variance, to this power, from `own` to `other`.
  /// That keeps own · otherᵀ. Axes without variance are dropped.
  static void rescale_axes(Eigen::MatrixXd& own, Eigen::MatrixXd& other, double power) {
    const double size = std::max(own.cwiseAbs().maxCoeff(), 1e-300);
    own /= size;
    const SymmetricEigen<> axes(tall_product(own, own) / static_cast<double>(own.rows()), true);
    Eigen::MatrixXd shrink = Eigen::MatrixXd::Zero(own.cols(), own.cols());
    Eigen::MatrixXd stretch = shrink;
    Index kept = 0;
    for (Index k = 0; k < own.cols(); ++k) {
      if (!(axes.values[k] > 1e-15 * axes.values.maxCoeff())) continue;
      const double factor = std::pow(size * std::sqrt(axes.values[k]), 2 * power);
      shrink.col(kept) = axes.vectors.col(k) * (size / factor);
      stretch.col(kept++) = axes.vectors.col(k) * factor;
    }
    own = product(view(own), view(shrink.leftCols(std::max<Index>(kept, 1))));
    other = product(view(other), view(stretch.leftCols(own.cols())));
  }
};

class MomentGradient final : public PlanGradient {
 public:
  explicit MomentGradient(const Instance& instance) : instance_(&instance) {}

  void reset(const Blend& plan) override {
    solver_.forget();
    moments_ = blend_moments(*instance_, plan);
    values_ = cloud_gradient(*instance_, moments_);
  }

  void move(const Blend& change) override {
    moments_.add(1, blend_moments(*instance_, change));
    values_ = cloud_gradient(*instance_, moments_);
  }

  [[nodiscard]] double slope(const Flows& flows) const override { return weighted_sum(flows, values_); }

  [[nodiscard]] double distortion(const Flows& flows) const override {
    return blend_moments(*instance_, {0, flows}).distortion();
  }

  const Flows& vertex() override {
    const DistanceForm form(values_);
    if (!instance_->is_balanced()) return solver_.solve(*instance_, form.distances_with_offsets());
    if (solver_.is_warm()) {
      solver_.potentials(row_side) += offsets_[row_side] - form.rows;
      solver_.potentials(col_side) += offsets_[col_side] - form.cols;
    }
    offsets_ = {form.rows, form.cols};
    return solver_.solve(*instance_, form.distances());
  }

 private:
  const Instance* instance_;
  CloudMoments moments_;
  FactoredGradient values_;
  BothSides<Eigen::VectorXd> offsets_;  // Of the last linear problem.
  VertexSolver solver_;
};

}  // namespace ot::detail
