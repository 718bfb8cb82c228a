// The third seam. A Gibbs kernel absorbs a column potential g and becomes the matrix
//
//   Kᵢⱼ = bⱼ exp((fᵢ + gⱼ − Cᵢⱼ)/ε),   with f such that every row sums to 1.
//
// Sinkhorn then only rescales rows and columns, and absorbs again once the scalings have grown. The loop makes one
// virtual call per sweep, so it is compiled once for all kernels.
#pragma once

#include <memory>
#include <optional>
#include <ot/cost/bound_cost.hpp>
#include <ot/kernel/coupling.hpp>

namespace ot::detail {

/// The potential of a point that has no allowed pair. It is finite, so that f + g − C is never NaN.
inline constexpr double unreachable = 1e300;

struct Absorption {
  double epsilon = 1;
  double dropped = 0;   ///< The share of each row's and each column's mass that truncation may drop.
  bool single = false;  ///< Whether float is precise enough for the entries.
  /// The share of the plan's mass that each column is expected to get; positive.
  const Eigen::VectorXd* column_shares = nullptr;
};

/// How far the column scalings v may move from 1 before the kernel must absorb again.
struct Reach {
  double span = 300;        ///< Bounds log(max v / min v), for the range of the entries' type.
  double drift = infinity;  ///< Bounds log(mean v · mean 1/v), for what was dropped.
};

/// Turns the sums (K v)ᵢ of some rows into their scalings uᵢ. Both arrays start at rows.begin. It is safe to call
/// from several threads.
using RowStep = std::function<void(Range rows, const double* sums, double* scalings)>;

/// Gets (i, columns, values): the entries of row i that the kernel holds. It may overwrite the values.
using RowVisitor = std::function<void(Index row, const IndexList& cols, Buffer<double>& values)>;

class Kernel;

/// A smaller problem whose solution is a good start for a larger one.
struct Coarsening {
  std::unique_ptr<Kernel> kernel;
  double blur = 0;  ///< The least ε at which it resembles the larger one.
  /// From its row potential f and ε, the soft minimum over its rows for each column of the larger one.
  std::function<Eigen::VectorXd(const Eigen::VectorXd& f, double epsilon)> lift;
};

class Kernel {
 public:
  /// The weights are in the kernel's own order.
  Kernel(Eigen::VectorXd row_weights, Eigen::VectorXd col_weights)
      : a_(std::move(row_weights)), b_(std::move(col_weights)) {}
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel() = default;

  [[nodiscard]] const Eigen::VectorXd& a() const { return a_; }
  [[nodiscard]] const Eigen::VectorXd& b() const { return b_; }

  /// Becomes K, and sets fᵢ = −ε log Σⱼ bⱼ exp((gⱼ − Cᵢⱼ)/ε), or `unreachable` where the sum is empty.
  virtual Reach absorb(const Eigen::VectorXd& g, const Absorption& settings, Eigen::VectorXd& f) = 0;

  /// out = Kᵀ u, where u = step(K v). Both v and u may have either sign.
  virtual void sweep(const Eigen::VectorXd& v, const RowStep& step, Eigen::VectorXd& out) = 0;

  /// −ε log Σᵢ aᵢ exp((fᵢ − Cᵢⱼ)/ε) for every column, however light; `unreachable` where the sum is empty.
  [[nodiscard]] virtual Eigen::VectorXd column_softmin(const Eigen::VectorXd& f, double epsilon) const = 0;

  /// The plan of these potentials. It may leave out `dropped` of each row's mass, and must outlive the kernel.
  [[nodiscard]] virtual std::shared_ptr<const Coupling> coupling(const Eigen::VectorXd& f, const Eigen::VectorXd& g,
                                                                 double epsilon, double dropped) const = 0;

  /// Optional, for Newton steps: visits each row of K once, from any thread, or returns false.
  virtual bool visit_rows(const RowVisitor& /*visit*/) { return false; }

  /// Optional, for multiscale: a coarser kernel, unless its blur would exceed the limit.
  [[nodiscard]] virtual std::optional<Coarsening> coarsen(double /*blur_limit*/) const { return {}; }

  /// Needed where pairs can be forbidden: each row's highest score among its allowed columns, or −∞.
  [[nodiscard]] virtual std::optional<Eigen::VectorXd> best_allowed(const Eigen::VectorXd& /*scores*/) const {
    return {};
  }

  /// Where the sweeps start when nothing better is known.
  [[nodiscard]] virtual Eigen::VectorXd neutral_potential() const { return Eigen::VectorXd::Zero(b_.size()); }

  /// For a kernel that only approximates its cost: a sampled relative error of the plan of these potentials. It throws
  /// where that makes the plan useless.
  [[nodiscard]] virtual double approximation_error(const Eigen::VectorXd& /*f*/, const Eigen::VectorXd& /*g*/,
                                                   double /*epsilon*/) const {
    return 0;
  }

 private:
  Eigen::VectorXd a_;
  Eigen::VectorXd b_;
};

}  // namespace ot::detail
