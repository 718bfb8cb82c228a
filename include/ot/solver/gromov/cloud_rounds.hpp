// The rounds of EntropicGromov on squared Euclidean clouds, in linear memory. The state is the moments of a plan,
// followed by the gradient on a fixed sample of pairs, by which changes are measured.
#pragma once

#include <ot/solver/gromov/cloud_gradient.hpp>
#include <ot/solver/gromov/inner_sinkhorn.hpp>

namespace ot::detail {

template <Real T>
class CloudRounds {
 public:
  CloudRounds(const Instance& instance, InnerSinkhorn<T> inner)
      : instance_(&instance),
        inner_(std::move(inner)),
        x_(instance.distortion.x.cloud()),
        y_(instance.distortion.y.cloud()) {}

  [[nodiscard]] Eigen::VectorXd state_of(const Blend& plan) const { return pack(blend_moments(*instance_, plan)); }

  template <Plan Earlier>
  [[nodiscard]] Eigen::VectorXd state_of(const Earlier& plan) const {
    return pack(summary_of(plan).moments);
  }

  /// How many of a state's first numbers are no entries of the gradient.
  [[nodiscard]] Index hidden() const { return (width(x_) + width(y_)) * width(y_) + width(x_) * width(x_); }

  EntropicRound<T> apply(const Eigen::VectorXd& state, double tolerance, double /*allowed*/) {
    FactoredGradient gradient = cloud_gradient(*instance_, unpack(state));
    EntropicRound<T> round = solve(gradient, tolerance);
    const Summary summary = summary_of(round.inner.plan);
    round.image = pack(summary.moments);
    round.cost = instance_->alpha * std::max(summary.moments.distortion(), 0.0) + summary.feature_cost;
    // The inner objective is that of exact marginals, on which the offsets would be constant.
    round.penalty +=
        gradient.rows.dot(inner_.request().a - summary.rows) + gradient.cols.dot(inner_.request().b - summary.cols);
    return round;
  }

  static void polish(EntropicRound<T>& /*round*/) {}

 private:
  static constexpr Index samples = 1024;

  struct Summary {
    CloudMoments moments;
    Eigen::VectorXd rows;
    Eigen::VectorXd cols;
    double feature_cost = 0;
  };

  static Index width(const CloudRelation* cloud) { return cloud->factor().cols(); }

  /// Leaves in the gradient's offsets what the inner cost has left out.
  EntropicRound<T> solve(FactoredGradient& gradient, double tolerance) {
    if (inner_.is_balanced()) {
      const DistanceForm form(gradient);
      gradient.rows = form.rows;
      gradient.cols = form.cols;
      return inner_.solve(form.distances(), form.cols, tolerance);
    }
    gradient.left.col(0) += gradient.rows;  // The first column of the right factor is all ones.
    append_columns(gradient.left, Eigen::VectorXd::Ones(x_->size()));
    append_columns(gradient.right, gradient.cols);
    gradient.rows.setZero();
    gradient.cols.setZero();
    return inner_.solve(BilinearCost(Points(gradient.left), Points(gradient.right)), gradient.cols, tolerance);
  }

  template <Plan P>
  [[nodiscard]] Summary summary_of(const P& plan) const {
    const Features& features = instance_->features;
    Eigen::MatrixXd targets = y_->factor();
    if (features) append_columns(targets, features.right());
    const Eigen::MatrixXd moved = plan.apply(targets);
    Summary summary{{}, moved.col(0), plan.apply_transpose(Eigen::VectorXd::Ones(plan.rows()))};
    summary.moments = {tall_product(x_->factor(), moved.leftCols(width(y_))), x_->moments(summary.rows),
                       y_->moments(summary.cols)};
    if (features) {
      summary.feature_cost =
          (1 - instance_->alpha) * moved.rightCols(features.left().cols()).cwiseProduct(features.left()).sum();
    }
    return summary;
  }

  [[nodiscard]] Eigen::VectorXd pack(const CloudMoments& moments) const {
    const FactoredGradient gradient = cloud_gradient(*instance_, moments);
    Eigen::VectorXd state(hidden() + samples);
    state.head(hidden()) << moments.cross.reshaped(), moments.rows.reshaped(), moments.cols.reshaped();
    Random random(0);
    for (double& entry : state.tail(samples)) {
      const Index i = random.below(x_->size());
      entry = gradient(i, random.below(y_->size()));
    }
    return state;
  }

  [[nodiscard]] CloudMoments unpack(const Eigen::VectorXd& state) const {
    const Index p = width(x_);
    const Index q = width(y_);
    return {Eigen::MatrixXd::Map(state.data(), p, q), Eigen::MatrixXd::Map(state.data() + p * q, p, p),
            Eigen::MatrixXd::Map(state.data() + p * (p + q), q, q)};
  }

  const Instance* instance_;
  InnerSinkhorn<T> inner_;
  const CloudRelation* x_;
  const CloudRelation* y_;
};

}  // namespace ot::detail
