// The kernel of a matrix G = exp(−C/ε) that is given by its products, for one ε: factors, or a matrix that many
// problems share. It absorbs potentials as plain scalings, so they may span no more than about 600 ε.
#pragma once

#include <ot/core/vector_math.hpp>
#include <ot/kernel/kernel.hpp>

namespace ot::detail {

/// G V or Gᵀ V. It owns what it reads, and is safe to call from several threads.
using GibbsProduct = std::function<Eigen::MatrixXd(const Eigen::MatrixXd& values, Orientation orientation)>;

/// Optional: the sums and the cost of diag(u) G diag(v).
using GibbsSums = std::function<CouplingSums(const Eigen::VectorXd& u, const Eigen::VectorXd& v)>;

/// diag(u) G diag(v).
class FixedCoupling final : public Coupling {
 public:
  FixedCoupling(GibbsProduct product, Eigen::VectorXd u, Eigen::VectorXd v, GibbsSums sums = {})
      : Coupling(u.size(), v.size()),
        product_(std::move(product)),
        sums_(std::move(sums)),
        u_(std::move(u)),
        v_(std::move(v)) {}

  [[nodiscard]] Eigen::MatrixXd multiply(const Eigen::MatrixXd& values, Orientation orientation) const override {
    const bool plain = orientation == Orientation::plain;
    return (plain ? u_ : v_).asDiagonal() * product_((plain ? v_ : u_).asDiagonal() * values, orientation);
  }

  [[nodiscard]] CouplingSums sums() const override { return sums_ ? sums_(u_, v_) : Coupling::sums(); }

 private:
  GibbsProduct product_;
  GibbsSums sums_;
  Eigen::VectorXd u_;
  Eigen::VectorXd v_;
};

/// Override sweep() to fuse the two products: K = diag(row_scalings()) G diag(col_scalings()).
class FixedKernel : public Kernel {
 public:
  FixedKernel(GibbsProduct product, Eigen::VectorXd a, Eigen::VectorXd b, GibbsSums sums = {})
      : Kernel(std::move(a), std::move(b)), product_(std::move(product)), sums_(std::move(sums)) {}

  Reach absorb(const Eigen::VectorXd& g, const Absorption& settings, Eigen::VectorXd& f) override {
    const double top = scale(g, b(), settings.epsilon, col_scalings_);
    row_scalings_ = product_(col_scalings_, Orientation::plain);
    f = softmin_of(row_scalings_, top, settings.epsilon);
    map_packs(row_scalings_, [](simd::Doubles sum) { return sum == 0.0 ? sum : 1.0 / sum; }, row_scalings_);
    return {.span = 100};
  }

  void sweep(const Eigen::VectorXd& v, const RowStep& step, Eigen::VectorXd& out) override {
    const Eigen::VectorXd sums =
        row_scalings_.cwiseProduct(product_(col_scalings_.cwiseProduct(v), Orientation::plain));
    Eigen::VectorXd u(sums.size());
    parallel_ranges(u.size(), 4096, 1, [&](Range rows) { step(rows, &sums[rows.begin], &u[rows.begin]); });
    out = col_scalings_.cwiseProduct(product_(row_scalings_.cwiseProduct(u), Orientation::transposed));
  }

  [[nodiscard]] Eigen::VectorXd column_softmin(const Eigen::VectorXd& f, double epsilon) const override {
    Eigen::VectorXd u;
    const double top = scale(f, a(), epsilon, u);
    return softmin_of(product_(u, Orientation::transposed), top, epsilon);
  }

  [[nodiscard]] std::shared_ptr<const Coupling> coupling(const Eigen::VectorXd& f, const Eigen::VectorXd& g,
                                                         double epsilon, double /*dropped*/) const override {
    Eigen::VectorXd u;
    Eigen::VectorXd v;
    const double half = std::exp((scale(f, a(), epsilon, u) + scale(g, b(), epsilon, v)) / (2 * epsilon));
    return std::make_shared<const FixedCoupling>(product_, half * u, half * v, sums_);
  }

 protected:
  [[nodiscard]] const Eigen::VectorXd& row_scalings() const { return row_scalings_; }
  [[nodiscard]] const Eigen::VectorXd& col_scalings() const { return col_scalings_; }

 private:
  /// Sets scalings = weights · exp((potential − top)/ε), and returns the top that makes the largest 1. Points with no
  /// allowed pair get 0.
  static double scale(const Eigen::VectorXd& potential, const Eigen::VectorXd& weights, double epsilon,
                      Eigen::VectorXd& scalings) {
    const auto offer = [&](simd::Doubles p, simd::Doubles weight) {
      return p < 1e-20 * unreachable ? p + epsilon * simd::log(weight) : simd::broadcast(-infinity);
    };
    map_packs(scalings, offer, potential, weights);
    const double top = std::max(scalings.maxCoeff(), -unreachable);
    map_packs(scalings, [&](simd::Doubles p) { return simd::exp((p - top) * (1 / epsilon)); }, scalings);
    return top;
  }

  static Eigen::VectorXd softmin_of(Eigen::VectorXd sums, double top, double epsilon) {
    map_packs(
        sums,
        [&](simd::Doubles sum) { return simd::min(-top - epsilon * simd::log(sum), simd::broadcast(unreachable)); },
        sums);
    return sums;
  }

  GibbsProduct product_;
  GibbsSums sums_;
  Eigen::VectorXd row_scalings_;
  Eigen::VectorXd col_scalings_;
};

}  // namespace ot::detail
