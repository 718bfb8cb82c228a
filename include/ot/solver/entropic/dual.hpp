// The dual of one entropic problem as a function of the column potential g alone: the row potential always takes its
// best value. One sweep of the kernel evaluates it, with its error and the plain Sinkhorn step.
#pragma once

#include <ot/kernel/kernel.hpp>
#include <ot/solver/entropic/marginal_policy.hpp>

namespace ot::detail {

/// How exact the kernel must be.
struct Precision {
  double tolerance = 0;  ///< The marginal error that is aimed at.
  double dropped = 0;
  bool single = false;

  static Precision needed_for(double tolerance) {
    return {.tolerance = tolerance, .dropped = std::min(0.05 * tolerance, 5e-5), .single = tolerance >= 0.99e-6};
  }

  /// The error that the kernel itself may add to the marginals.
  [[nodiscard]] double error() const { return dropped + (single ? 1e-7 : 0); }
  /// The error at which sweeps stop.
  [[nodiscard]] double goal() const { return tolerance - 1.5 * error(); }
};

class Dual {
 public:
  Dual(Kernel& kernel, const MarginalPolicy& policy, double epsilon, Precision precision, Eigen::VectorXd start)
      : g(std::move(start)),
        kernel_(&kernel),
        policy_(policy),
        epsilon_(epsilon),
        precision_(precision),
        row_sums_(a().size()),
        row_scalings_(a().size()) {}

  /// The point to evaluate next. Everything else describes the last evaluation.
  Eigen::VectorXd g;

  void evaluate() {
    begin_sweep();
    kernel_->sweep(v_, [this](Range rows, const double* sums, double* u) { scale_rows(rows, sums, u); }, col_mass_);
    end_sweep();
  }

  /// The three parts of evaluate(), for a caller that sweeps many problems at once: this one returns v, the second is
  /// the row step, and the third takes Kᵀ u from column_products().
  const Eigen::VectorXd& begin_sweep() {
    project();
    if (stale_ || !rescale()) absorb();
    return v_;
  }

  void scale_rows(Range rows, const double* sums, double* u) {
    for (Index r = 0; r < rows.size(); r += simd::lanes<double>) {
      const Index i = rows.begin + r;
      const Index count = rows.end - i;
      const simd::Doubles found = simd::load_first(sums + r, count, 1.0);
      const simd::Doubles sum = found > 0.0 ? found : simd::broadcast(1.0);
      simd::Doubles mass = simd::load_first(&a()[i], count, 0.0);
      if (!policy_.rows.is_exact()) {
        mass = policy_.rows.mass(mass, row_softmin(simd::load_first(&absorbed_f_[i], count, 0.0), sum), epsilon_);
      }
      simd::store_first(u + r, count, mass / sum);
      simd::store_first(&row_scalings_[i], count, mass / sum);
      simd::store_first(&row_sums_[i], count, sum);
    }
  }

  Eigen::VectorXd& column_products() { return col_mass_; }

  void end_sweep() {
    const auto potential = [&](simd::Doubles absorbed, simd::Doubles sum) {
      return policy_.rows.potential(row_softmin(absorbed, sum), epsilon_);
    };
    map_packs(f_, potential, absorbed_f_, row_sums_);
    col_mass_.array() *= v_.array();
    mass_ = col_mass_.sum();
    step_columns();
    error_ = relative((col_target_ - col_mass_).cwiseAbs().sum(), mass_);
    const double row_value = policy_.rows.value(a(), f_);
    const double col_value = policy_.cols.value(b(), g) - unmoved_value_;
    value_ = row_value + col_value - epsilon_ * mass_;
    noise_ =
        epsilon_ * mass_ * precision_.error() + 1e-14 * (std::abs(row_value) + std::abs(col_value) + epsilon_ * mass_);
  }

  /// An L1 error over a mass, where a plan that underflows altogether counts as exact.
  static double relative(double error, double mass) { return error <= 1e-290 ? 0 : error / mass; }

  [[nodiscard]] Kernel& kernel() const { return *kernel_; }
  [[nodiscard]] const Eigen::VectorXd& a() const { return kernel_->a(); }
  [[nodiscard]] const Eigen::VectorXd& b() const { return kernel_->b(); }
  /// Under Partial, its ceiling for the columns is that of the plain step.
  [[nodiscard]] const MarginalPolicy& policy() const { return policy_; }
  [[nodiscard]] double epsilon() const { return epsilon_; }
  [[nodiscard]] const Eigen::VectorXd& f() const { return f_; }
  /// The dual objective, less ε |a| |b|; differences within noise() mean nothing.
  [[nodiscard]] double value() const { return value_; }
  [[nodiscard]] double noise() const { return noise_; }
  [[nodiscard]] double error() const { return error_; }
  [[nodiscard]] double mass() const { return mass_; }
  /// The plan is diag(u) K diag(v), and row_products() is K v.
  [[nodiscard]] const Eigen::VectorXd& u() const { return row_scalings_; }
  [[nodiscard]] const Eigen::VectorXd& v() const { return v_; }
  [[nodiscard]] const Eigen::VectorXd& row_products() const { return row_sums_; }
  /// The column sums of the plan, and what the rule asks for. Their difference is the gradient.
  [[nodiscard]] const Eigen::VectorXd& col_mass() const { return col_mass_; }
  [[nodiscard]] const Eigen::VectorXd& col_target() const { return col_target_; }
  /// The best g for the current f.
  [[nodiscard]] const Eigen::VectorXd& best_response() const { return response_; }
  /// Columns below this mass cannot affect the error, so the sweeps do not track their potentials.
  [[nodiscard]] double light_mass() const { return light_share() * mass_; }
  /// Whether some column that needs mass had none in the kernel.
  [[nodiscard]] bool starved() const { return starved_; }

  /// False where ε is so small that rounding the potentials moves the marginals by far more than the tolerance.
  [[nodiscard]] bool is_resolved() const { return !(noise_ > 1e4 * precision_.tolerance * epsilon_ * mass_); }

  /// The plain step: the best response, then the best shift of f up and g down, along which sweeps alone are slow.
  void plain_step(Eigen::VectorXd& next) const { next = response_.array() - translation(); }

  [[nodiscard]] const Precision& precision() const { return precision_; }
  void set_precision(Precision precision) {
    precision_ = precision;
    stale_ = true;
  }

 private:
  [[nodiscard]] double light_share() const { return 1e-3 * precision_.dropped / static_cast<double>(b().size()); }

  [[nodiscard]] simd::Doubles row_softmin(simd::Doubles absorbed, simd::Doubles sum) const {
    return absorbed - (epsilon_ * simd::log(sum) + centre_);
  }

  /// Brings g into the domain of the dual.
  void project() {
    if (policy_.is_partial()) {
      const double spare = std::max(b().sum() - policy_.moved, 0.0);
      policy_.cols.upper = upper_quantile(g, b(), spare);
      unmoved_value_ = spare * policy_.cols.upper;
    }
    if (policy_.cols.is_clamped()) g = g.cwiseMax(policy_.cols.lower).cwiseMin(policy_.cols.upper);
  }

  /// Expresses g as scalings of the absorbed kernel, unless that is beyond its reach.
  bool rescale() {
    v_ = g - absorbed_g_;
    centre_ = v_.dot(shares_) / shares_.sum();
    map_packs(
        v_,
        [&](simd::Doubles step, simd::Doubles weight) {
          return weight > 0.0 ? (step - centre_) * (1 / epsilon_) : 0.0;
        },
        v_, b());
    if (!(std::max(v_.maxCoeff(), 0.0) - std::min(v_.minCoeff(), 0.0) <= reach_.span)) return false;
    v_ = exp_of(std::move(v_));
    return reach_.drift == infinity ||
           std::log(shares_.dot(v_) * shares_.dot(v_.cwiseInverse())) <= reach_.drift + 2 * std::log(shares_.sum());
  }

  void absorb() {
    shares_ = b() / b().sum();
    if (policy_.cols.is_damped()) {
      shares_ = log_of(b()) - g / policy_.cols.rho;
      shares_ = exp_of(shares_.array() - log_sum_exp(shares_));
    }
    shares_ = shares_.cwiseMax(light_share());
    reach_ = kernel_->absorb(g, {epsilon_, precision_.dropped, precision_.single, &shares_}, absorbed_f_);
    absorbed_g_ = g;
    v_.setOnes(g.size());
    centre_ = 0;
    stale_ = false;
  }

  /// Finds the columns' soft minima from their masses, or from the cost if one that matters has vanished.
  void step_columns() {
    const double visible = std::max(1e-25 * mass_, 1e-300);
    const auto softmin = [&](simd::Doubles potential, simd::Doubles weight, simd::Doubles mass) {
      return softmin_from_mass(potential, weight, mass, visible, epsilon_);
    };
    map_packs(response_, softmin, g, b(), col_mass_);
    respond();
    starved_ =
        col_mass_.minCoeff() < visible && ((col_mass_.array() < visible) && (col_target_.array() > light_mass())).any();
    if (starved_) {
      response_ = kernel_->column_softmin(f_, epsilon_);
      stale_ = true;
      respond();
    }
    const auto tracked = [&](simd::Doubles next, simd::Doubles now, simd::Doubles mass, simd::Doubles target) {
      return simd::max(mass, target) < light_mass() && next < policy_.cols.upper ? now : next;
    };
    map_packs(response_, tracked, response_, g, col_mass_, col_target_);
  }

  /// Turns the soft minima in response_ into potentials, and sets the masses that the rule asks for.
  void respond() {
    SideRule& rule = policy_.cols;
    if (policy_.is_partial()) rule.upper = partial_ceiling(response_, b(), policy_.moved, epsilon_);
    const auto target = [&](simd::Doubles weight, simd::Doubles softmin, simd::Doubles potential) {
      return rule.target(weight, softmin, potential, epsilon_);
    };
    map_packs(col_target_, target, b(), response_, g);
    if (rule.is_exact()) return;
    map_packs(response_, [&](simd::Doubles softmin) { return rule.potential(softmin, epsilon_); }, response_);
  }

  [[nodiscard]] double translation() const {
    const SideRule& rows = policy_.rows;
    const SideRule& cols = policy_.cols;
    if (policy_.is_balanced()) return 0;
    if (policy_.is_partial()) return -highest_potential(f_, a());
    if (rows.is_clamped()) {
      // The dual is linear along the shift until a potential meets its bound.
      const double surplus = a().sum() - b().sum();
      if (std::abs(surplus) <= 1e-14 * a().sum()) return 0;
      return surplus > 0 ? rows.upper - std::max(highest_potential(f_, a()), highest_potential(-response_, b()))
                         : std::max(highest_potential(-f_, a()), highest_potential(response_, b())) - rows.upper;
    }
    const double imbalance = log_sum_exp(log_of(a()) - f_ / rows.rho) - log_sum_exp(log_of(b()) - response_ / cols.rho);
    return std::abs(imbalance) > 1e-14 && std::abs(imbalance) < 1e100 ? imbalance / (1 / rows.rho + 1 / cols.rho) : 0;
  }

  Kernel* kernel_;
  MarginalPolicy policy_;
  double epsilon_;
  Precision precision_;

  // What the kernel has absorbed. The column scalings are v = exp((g − absorbed g − centre)/ε).
  Eigen::VectorXd absorbed_f_;
  Eigen::VectorXd absorbed_g_;
  Eigen::VectorXd shares_;
  Eigen::VectorXd v_;
  Reach reach_;
  double centre_ = 0;
  bool stale_ = true;

  Eigen::VectorXd row_sums_;
  Eigen::VectorXd row_scalings_;
  Eigen::VectorXd f_;
  Eigen::VectorXd col_mass_;
  Eigen::VectorXd col_target_;
  Eigen::VectorXd response_;
  double unmoved_value_ = 0;
  double mass_ = 0;
  double value_ = 0;
  double noise_ = 0;
  double error_ = infinity;
  bool starved_ = false;
};

}  // namespace ot::detail
