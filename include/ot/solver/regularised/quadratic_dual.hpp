// Finds potentials at which the masses of a pool of pairs have the right sums, by damped Newton steps on the dual. A
// pair's mass is a rising, piecewise linear function of its slack f + g − C, so the Hessian is a graph Laplacian.
#pragma once

#include <optional>
#include <ot/core/conjugate_gradients.hpp>
#include <ot/solver/entropic/laplacian.hpp>
#include <ot/solver/regularised/pair_pool.hpp>

namespace ot::detail {

/// The t at which Σ max(t − price, 0) = volume. From its second step on, Newton's method falls to the root.
inline double fill_level(const Buffer<double>& prices, double volume, double guess) {
  const double least = *std::ranges::min_element(prices);
  double level = std::max(guess, least);
  for (bool first = true;; first = false) {
    double count = 0;
    double below = 0;
    for (const double price : prices) {
      count += price <= level ? 1 : 0;
      below += price <= level ? price - least : 0;
    }
    const double next = least + (volume + below) / count;
    if (!first && !(next < level)) return level;
    level = next;
  }
}

/// A pair's mass is max(slack, 0)/γ. A limit on the entries adds a ramp: clamp(held + steepness · slack, 0, cap).
struct MassResponse {
  double gamma = 1;
  Eigen::VectorXd caps{};  ///< By column, like the steepness; empty without a limit.
  Eigen::VectorXd steepness{};
  double reach = infinity;  ///< The ramps make the dual flat in places; this bounds a step across them.

  [[nodiscard]] double ramp(const PoolPair& pair, double slack) const {
    return caps.size() == 0 ? 0 : std::clamp(pair.held + steepness[pair.col] * slack, 0.0, caps[pair.col]);
  }

  [[nodiscard]] double mass(const PoolPair& pair, double slack) const {
    return std::max(slack, 0.0) / gamma + ramp(pair, slack);
  }

  [[nodiscard]] double slope(const PoolPair& pair, double slack) const {
    const double height = ramp(pair, slack);
    return (slack >= 0 ? 1 / gamma : 0) + (height > 0 && height < caps[pair.col] ? steepness[pair.col] : 0);
  }
};

class QuadraticDual {
 public:
  /// `masses` holds a and then b.
  QuadraticDual(const PairPool& pool, Eigen::VectorXd masses)
      : potentials(Eigen::VectorXd::Zero(masses.size())), pool_(&pool), masses_(std::move(masses)) {}

  Eigen::VectorXd potentials;
  MassResponse response;

  /// Returns the marginal error. Without ramps it first makes the rows exact and then the columns.
  double evaluate() {
    if (response.caps.size() == 0) sweep();
    links_.clear();
    shortfall_ = masses_;
    for (const PoolPair& pair : pool_->pairs) {
      const double slack = pool_->slack(pair, potentials);
      const double mass = response.mass(pair, slack);
      shortfall_[pair.row] -= mass;
      shortfall_[pool_->rows() + pair.col] -= mass;
      const double weight = response.gamma * response.slope(pair, slack);
      if (weight > 0) links_.push_back({pair.row, pool_->rows() + pair.col, weight});
    }
    return error_ = 2 * shortfall_.cwiseAbs().sum() / masses_.sum();
  }

  /// One Newton step from the last evaluation, and another evaluation.
  double step() {
    const Eigen::VectorXd direction = newton_direction();
    const double length = step_length(direction);
    potentials += length * direction;
    caution_ = std::clamp(caution_ * (length < 0.5 ? 3 : 0.25), 1e-8, 1.0);
    return evaluate();
  }

 private:
  struct Link {
    Index from;
    Index to;
    double weight;  // The slope of the pair's mass, times γ.
  };

  void sweep() {
    const Index rows = pool_->rows();
    Buffer<double> prices;
    for (Index v = 0; v < pool_->nodes(); ++v) {
      prices.clear();
      const auto note = [&](const PoolPair& pair) {
        prices.push_back(pair.cost - potentials[v < rows ? rows + pair.col : pair.row]);
      };
      if (v < rows) {
        for (Index k = pool_->row(v).begin; k < pool_->row(v).end; ++k) note(pool_->pairs[k]);
      } else {
        for (const Index k : pool_->column(v - rows)) note(pool_->pairs[k]);
      }
      if (!prices.empty()) potentials[v] = fill_level(prices, response.gamma * masses_[v], potentials[v]);
    }
  }

  /// The system is a Laplacian in (f, −g).
  [[nodiscard]] Eigen::VectorXd newton_direction() const {
    Eigen::VectorXd degrees = Eigen::VectorXd::Zero(pool_->nodes());
    for (const Link& link : links_) {
      degrees[link.from] += link.weight;
      degrees[link.to] += link.weight;
    }
    const Eigen::VectorXd damping = std::max(caution_ * std::min(error_, 1.0), 1e-12) * degrees +
                                    response.gamma / response.reach * shortfall_.cwiseAbs();
    degrees += damping;
    const auto multiply = [&](const Eigen::VectorXd& x) {
      Eigen::VectorXd image = damping.cwiseProduct(x);
      for (const Link& link : links_) {
        const double current = link.weight * (x[link.from] - x[link.to]);
        image[link.from] += current;
        image[link.to] -= current;
      }
      return image;
    };
    // A dense graph of equal weights is well conditioned, and slow to factor.
    std::optional<LaplacianFactor> factor;
    if (links_.size() < 12 * pool_->nodes() || response.caps.size() > 0) {
      factor.emplace(pool_->nodes());
      for (const Link& link : links_) factor->connect(link.from, link.to, link.weight);
      for (Index v = 0; v < damping.size(); ++v) factor->ground(v, damping[v]);
      factor->factor();
    }
    const auto precondition = [&](Eigen::VectorXd x) -> Eigen::VectorXd {
      if (!factor) return (degrees.array() > 0).select(x.cwiseQuotient(degrees), 0);
      factor->solve(x);
      return x;
    };
    Eigen::VectorXd demand = shortfall_ / masses_.sum();
    demand.tail(pool_->cols()) *= -1;
    Eigen::VectorXd direction = conjugate_gradients(multiply, precondition, demand, 0.03, 300).x;
    direction.tail(pool_->cols()) *= -1;
    return response.gamma * masses_.sum() * direction;
  }

  /// Nearly the best length up to 1: safeguarded Newton steps on the dual's slope, which falls.
  [[nodiscard]] double step_length(const Eigen::VectorXd& direction) const {
    const double first_slope = direction.dot(shortfall_);
    double low = 0;
    double high = 1;
    double length = 1;
    for (int trial = 0; trial < 40; ++trial) {
      double slope = first_slope;
      double bend = 0;
      for (const PoolPair& pair : pool_->pairs) {
        const double slack = pool_->slack(pair, potentials);
        const double change = direction[pair.row] + direction[pool_->rows() + pair.col];
        slope -= change * (response.mass(pair, slack + length * change) - response.mass(pair, slack));
        bend += change * response.slope(pair, slack + length * change) * change;
      }
      if (std::abs(slope) <= 0.1 * first_slope || (length == 1 && slope > 0)) return length;
      (slope > 0 ? low : high) = length;
      length += slope / bend;
      if (!(length > low && length < high)) length = (low + high) / 2;
    }
    return low;
  }

  const PairPool* pool_;
  Eigen::VectorXd masses_;
  Buffer<Link> links_;
  Eigen::VectorXd shortfall_;  // The gradient.
  double error_ = infinity;
  double caution_ = 0.01;  // The damping, over the marginal error.
};

}  // namespace ot::detail
