// The entropic regularisation: a number in cost units, or a multiple of the spread of the costs.
#pragma once

#include <ot/core/options.hpp>
#include <ot/core/random.hpp>
#include <ot/cost/listed_cost.hpp>
#include <ot/cost/point_cost.hpp>

namespace ot {

/// `factor` times the spread of the costs: the median of the non-zero |Cᵢⱼ − Cᵢₗ − Cₖⱼ + Cₖₗ|. Row and column offsets
/// cancel in it, and a few huge or infinite entries do not move it.
struct Relative {
  Number factor = 0.05;
};

/// The `.epsilon` setting. Left unset, it is Relative{0.05}.
class Epsilon {
 public:
  constexpr Epsilon() = default;
  template <Arithmetic T>
  constexpr Epsilon(T value) : number_(value), relative_(false) {}
  constexpr Epsilon(Relative relative) : number_(relative.factor) {}

  [[nodiscard]] constexpr bool is_set() const { return number_.is_set(); }
  [[nodiscard]] constexpr bool is_relative() const { return relative_; }

  /// The value in cost units, which must be positive and finite.
  [[nodiscard]] double resolve(double spread) const {
    return relative_ ? spread * number_.positive("Relative epsilon", Relative{}.factor) : number_.positive("epsilon");
  }

 private:
  Number number_;
  bool relative_ = true;
};

namespace detail {

/// Draws atoms in proportion to their weights, taken in the given order.
class AtomSampler {
 public:
  AtomSampler(const Eigen::VectorXd& weights, IndexList order) : order_(std::move(order)), totals_(order_.size()) {
    double total = 0;
    for (Index k = 0; k < order_.size(); ++k) totals_[k] = total += weights[order_[k]];
  }

  Index operator()(Random& random) const {
    const double share = random.uniform();
    const double level = share * totals_.back();
    // Equal weights need no search.
    const auto guess = static_cast<Index>(share * static_cast<double>(order_.size()));
    if (level <= totals_[guess] && (guess == 0 || totals_[guess - 1] < level)) return order_[guess];
    return order_[std::ranges::lower_bound(totals_, level) - totals_.begin()];
  }

 private:
  IndexList order_;
  Buffer<double> totals_;
};

/// Points by their distance from the mean: an order that survives shuffling, shifting and scaling.
inline IndexList radial_order(const Points& points, const Eigen::VectorXd& weights) {
  Eigen::RowVectorXd mean = Eigen::RowVectorXd::Zero(points.dimension());
  for (Index i = 0; i < points.size(); ++i) mean += weights[i] * (points.matrix().row(i) - points.matrix().row(0));
  mean = mean / weights.sum() + points.matrix().row(0);
  Buffer<std::pair<double, Index>> keys(points.size());
  for (Index i = 0; i < points.size(); ++i) keys[i] = {(points.matrix().row(i) - mean).squaredNorm(), i};
  std::ranges::sort(keys);
  IndexList order(points.size());
  for (Index i = 0; i < points.size(); ++i) order[i] = keys[i].second;
  return order;
}

/// Magnitudes of sampled cost differences, from the most telling kind that is ever finite and not zero.
class CostDifferences {
 public:
  void add(double ij, double il, double kj, double kl) {
    note(0, ij - il - kj + kl, std::abs(ij) + std::abs(il) + std::abs(kj) + std::abs(kl));
    note(1, ij - il, std::abs(ij) + std::abs(il));
    note(2, ij, 0);
  }

  double quantile(double level) {
    for (Buffer<double>& values : kinds_) {
      if (values.empty()) continue;
      const auto place = values.begin() + static_cast<Index>(level * static_cast<double>(values.size() - 1));
      std::nth_element(values.begin(), place, values.end());
      return *place;
    }
    return 1;
  }

 private:
  void note(std::size_t kind, double difference, double size) {
    if (kind > 0 && !kinds_[0].empty()) return;
    if (std::abs(difference) > 8 * machine_epsilon * size && std::isfinite(difference)) {
      kinds_[kind].push_back(std::abs(difference));
    }
  }

  std::array<Buffer<double>, 3> kinds_;
};

template <BoundCost C>
CostDifferences sample_differences(const C& cost, const AtomSampler& rows, const AtomSampler& cols, Index samples) {
  CostDifferences differences;
  Random random(0);
  Index i = rows(random);
  Index j = cols(random);
  double ij = cost(i, j);
  for (Index sample = 0; sample < samples; ++sample) {
    const Index k = rows(random);
    const Index l = cols(random);
    const double kl = cost(k, l);
    differences.add(ij, cost(i, l), cost(k, j), kl);
    i = k;
    j = l;
    ij = kl;
  }
  return differences;
}

/// Random rectangles of a sparse cost are seldom complete, so this walks along allowed pairs.
inline CostDifferences sample_differences(const ListedCost& cost, const AtomSampler& rows, const AtomSampler& /*cols*/,
                                          Index samples) {
  CostDifferences differences;
  Random random(0);
  const ListedCost transposed = cost.transposed();
  const auto pick = [&](const ListedCost& listed, Index i) {
    return listed.pairs()[listed.row(i).begin + random.below(listed.row(i).size())];
  };
  for (Index sample = 0; sample < samples; ++sample) {
    const Index i = rows(random);
    if (cost.row(i).size() == 0) continue;
    const Pair ij = pick(cost, i);
    const Pair il = pick(cost, i);
    const Pair jk = pick(transposed, ij.col);
    differences.add(ij.cost, il.cost, jk.cost, cost(jk.col, il.col));
  }
  return differences;
}

/// The ε of a problem, and the ε above which Sinkhorn needs no gentler start.
struct EpsilonRange {
  double target = 1;
  double easy = 0;
};

template <BoundCost C>
EpsilonRange resolve_epsilon(const Epsilon& epsilon, const C& cost, const Eigen::VectorXd& a,
                             const Eigen::VectorXd& b) {
  const auto sampler = [&](const Eigen::VectorXd& weights, [[maybe_unused]] bool sources) {
    if constexpr (is_point_cost<C>) {
      const Points& points = sources ? cost.sources() : cost.targets();
      if (epsilon.is_relative() && points.grid_axes().empty())
        return AtomSampler(weights, radial_order(points, weights));
    }
    return AtomSampler(weights, all_indices(weights.size()));
  };
  const Index samples = epsilon.is_relative() ? std::clamp<Index>(a.size() * b.size() / 8, 256, 4096) : 32;
  CostDifferences differences = sample_differences(cost, sampler(a, true), sampler(b, false), samples);
  const double spread = differences.quantile(0.5);
  return {.target = epsilon.resolve(spread), .easy = 0.02 * std::min(differences.quantile(0.9), 1e6 * spread)};
}

}  // namespace detail
}  // namespace ot
