// Anderson acceleration: the combination of recent plain steps whose residuals cancel best. A step that lowers the dual
// is taken back.
#pragma once

#include <ot/solver/entropic/acceleration.hpp>

namespace ot {
namespace detail {

/// The least-squares extrapolation of a fixed-point iteration x ← T(x).
class AndersonMixer {
 public:
  explicit AndersonMixer(Index memory)
      : memory_(memory), gram_(memory, memory), factor_(memory, memory), mix_(memory) {}

  void clear() { seen_ = 0; }

  /// Records T(x) and its weighted residual, and writes the next x. Returns false if that is just T(x).
  bool extrapolate(const Eigen::VectorXd& image, const Eigen::VectorXd& residual, Eigen::VectorXd& next) {
    const Index count = std::min(seen_, memory_);
    if (count > 0) record((seen_ - 1) % memory_, count, image, residual);
    ++seen_;
    next = last_image_ = image;
    last_residual_ = residual;
    if (count == 0) return false;
    solve(count);
    parallel_ranges(next.size(), grain, 2, [&](Range range) {
      next.segment(range.begin, range.size()).noalias() -=
          image_steps_.block(range.begin, 0, range.size(), count) * mix_.head(count);
    });
    return true;
  }

 private:
  static constexpr Index grain = 16384;

  void record(Index slot, Index count, const Eigen::VectorXd& image, const Eigen::VectorXd& residual) {
    image_steps_.resize(image.size(), memory_);
    residual_steps_.resize(image.size(), memory_);
    image_steps_.col(slot) = image - last_image_;
    residual_steps_.col(slot) = residual - last_residual_;
    parallel_for(count, 0.1 * static_cast<double>(count * image.size()), [&](Index k) {
      gram_(k, slot) = gram_(slot, k) = residual_steps_.col(k).dot(residual_steps_.col(slot));
      mix_[k] = residual_steps_.col(k).dot(residual);
    });
  }

  /// Solves the normal equations for mix_ by a regularised L D Lᵀ, with 1/D on the diagonal of factor_.
  void solve(Index count) {
    for (Index k = 0; k < count; ++k) {
      double pivot = gram_(k, k) * (1 + 1e-10);
      for (Index l = 0; l < k; ++l) {
        double scaled = gram_(k, l);
        for (Index p = 0; p < l; ++p) scaled -= factor_(p, k) * factor_(l, p);
        factor_(l, k) = scaled;
        factor_(k, l) = scaled * factor_(l, l);
        pivot -= scaled * factor_(k, l);
        mix_[k] -= factor_(k, l) * mix_[l];
      }
      factor_(k, k) = pivot > 1e-300 ? 1 / pivot : 0;
    }
    for (Index k = count - 1; k >= 0; --k) {
      mix_[k] *= factor_(k, k);
      for (Index l = k + 1; l < count; ++l) mix_[k] -= factor_(l, k) * mix_[l];
    }
  }

  Index memory_;
  Index seen_ = 0;
  Eigen::MatrixXd image_steps_;
  Eigen::MatrixXd residual_steps_;
  Eigen::MatrixXd gram_;
  Eigen::MatrixXd factor_;
  Eigen::VectorXd mix_;
  Eigen::VectorXd last_image_;
  Eigen::VectorXd last_residual_;
};

}  // namespace detail

struct Anderson {
  /// How many past steps are combined. More helps at small ε, and costs two vectors each.
  Count memory = 8;

  class State {
   public:
    explicit State(Index memory) : mixer_(memory) {}

    void advance(detail::Dual& dual) {
      if (extrapolated_ && !(dual.value() >= value_ - dual.noise() && dual.error() < 10 * error_)) return retreat(dual);
      if (dual.starved()) mixer_.clear();
      if (weights_.size() == 0) weights_ = (dual.b() / dual.b().sum()).cwiseSqrt() / dual.epsilon();
      value_ = dual.value();
      error_ = dual.error();
      retreats_ = 0;
      dual.plain_step(plain_);
      residual_ = weights_.cwiseProduct(plain_ - dual.g);
      extrapolated_ = mixer_.extrapolate(plain_, residual_, dual.g);
      if (dual.starved()) mixer_.clear();
      if (extrapolated_) limit_stride(dual);
    }

   private:
    /// Far from the solution the residuals say little about distance, so jumps may only grow gradually.
    void limit_stride(detail::Dual& dual) {
      const double stride = (dual.g - plain_).cwiseAbs().maxCoeff() / dual.epsilon();
      if (stride <= stride_limit_) return;
      dual.g = std::isfinite(stride) ? plain_ + stride_limit_ / stride * (dual.g - plain_) : plain_;
      stride_limit_ *= 2;
    }

    void retreat(detail::Dual& dual) {
      stride_limit_ =
          std::max(std::min(stride_limit_, (dual.g - plain_).cwiseAbs().maxCoeff() / dual.epsilon()) / 2, 2.0);
      if (++retreats_ == 1) {
        dual.g = plain_ + 0.25 * (dual.g - plain_);
        return;
      }
      dual.g = plain_;
      extrapolated_ = false;
      mixer_.clear();
    }

    detail::AndersonMixer mixer_;
    Eigen::VectorXd weights_;
    Eigen::VectorXd plain_;
    Eigen::VectorXd residual_;
    double value_ = 0;
    double error_ = 0;
    double stride_limit_ = 8;
    Index retreats_ = 0;
    bool extrapolated_ = false;
  };

  [[nodiscard]] State start() const {
    const Index steps = memory.at_least(1, "Anderson: memory");
    detail::require(steps <= 100, "Anderson: memory is ", steps, ": it must be at most 100");
    return State(steps);
  }
};

}  // namespace ot
