// A quadratically regularised problem on a growing pool of pairs. It starts from the exact plan, whose pairs keep the
// pool feasible, and measures costs from the exact potentials, so that even a tiny γ loses no digits.
#pragma once

#include <ot/cost/cost_block.hpp>
#include <ot/problem/rebound.hpp>
#include <ot/solver/exact/network_simplex.hpp>
#include <ot/solver/regularised/quadratic_dual.hpp>

namespace ot::detail {

class QuadraticTransport {
 public:
  template <BoundCost C>
  QuadraticTransport(const C& cost, const Eigen::VectorXd& a, const Eigen::VectorXd& b)
      : pool(a.size(), b.size()),
        dual(pool, joined(a, b)),
        cost_(cost),
        across_(make_pricing(cost)),
        down_(make_pricing(cost.transposed())),
        masses_(joined(a, b)) {
    const auto exact = NetworkSimplex{}.solve(rebound_problem(cost, a, b));
    begin(exact.plan.entries(), joined(exact.f, exact.g));
  }

  QuadraticTransport(const QuadraticTransport&) = delete;
  QuadraticTransport& operator=(const QuadraticTransport&) = delete;
  ~QuadraticTransport() = default;

  PairPool pool;
  QuadraticDual dual;

  [[nodiscard]] const Eigen::VectorXd& masses() const { return masses_; }

  /// Newton steps on the pool as it is, until the marginal error, which is returned, reaches the goal or stalls.
  template <std::invocable<double> Proceed>
  double solve_pool(double gamma, double goal, const Proceed& proceed) {
    dual.response.gamma = gamma;
    double error = dual.evaluate();
    double least = error;
    for (Index idle = 0; error > goal && idle < 200 && proceed(error); ++idle) {
      error = dual.step();
      if (error < 0.99 * least) idle = 0;
      least = std::min(least, error);
    }
    return error;
  }

  /// Says whether a pair with positive slack is missing from the pool. If so, adds all those whose slack is above
  /// −margin, which for each column is `share` of its largest slack plus `extra`.
  bool grow(double share, double extra = 0) {
    const Eigen::VectorXd offers = totals();
    Eigen::VectorXd largest = Eigen::VectorXd::Zero(pool.cols());
    for (const PoolPair& pair : pool.pairs) largest[pair.col] = std::max(largest[pair.col], slack(pair));
    const Eigen::VectorXd bars = (offers.tail(pool.cols()) + share * largest).array() + extra;
    Buffer<PoolPair> missing;
    bool needed = false;
    IndexList last_col(pool.rows(), -1);
    Index col = -1;
    for (const Pair& found : down_->below(bars, offers.head(pool.rows()), Pricing::all)) {
      if (std::exchange(col, found.row) != found.row) {
        for (const Index k : pool.column(col)) last_col[pool.pairs[k].row] = col;
      }
      if (last_col[found.col] == col) continue;
      missing.push_back(reduced({found.col, found.row, found.cost}));
      needed = needed || slack(missing.back()) > 0;
    }
    if (needed) pool.add(missing);
    return needed;
  }

  /// About how many entries a row has at this γ, from a sample.
  [[nodiscard]] double row_length(double gamma) const {
    const Eigen::VectorXd g = totals().tail(pool.cols());
    const IndexList rows = support_of(masses_.head(pool.rows()));
    const Index samples = std::min<Index>(16, rows.size());
    Eigen::VectorXd costs(g.size());
    Buffer<double> offers;
    Index entries = 0;
    for (Index sample = 0; sample < samples; ++sample) {
      const Index i = rows[(2 * sample + 1) * rows.size() / (2 * samples)];
      cost_.tile({i, i + 1}, {0, g.size()}, costs.data(), g.size());
      offers.clear();
      for (Index j = 0; j < g.size(); ++j) {
        if (costs[j] - g[j] < infinity) offers.push_back(costs[j] - g[j]);
      }
      if (offers.empty()) continue;
      const double level = fill_level(offers, gamma * masses_[i], -infinity);
      entries += std::ranges::count_if(offers, [&](double price) { return price <= level; });
    }
    return static_cast<double>(entries) / static_cast<double>(samples);
  }

  [[nodiscard]] double slack(const PoolPair& pair) const { return pool.slack(pair, dual.potentials); }
  [[nodiscard]] double mass(const PoolPair& pair) const { return dual.response.mass(pair, slack(pair)); }

  /// ⟨a, f⟩ + ⟨b, g⟩.
  [[nodiscard]] double linear_value() const { return masses_.dot(origin_) + masses_.dot(dual.potentials); }

  /// With the cost, the plan and the potentials filled in. A point of no weight gets its c-transform.
  template <Real T>
  [[nodiscard]] Result<SparsePlan<T>> result(Flows flows) const {
    const Eigen::VectorXd all = totals();
    Result<SparsePlan<T>> answer{.plan = {pool.rows(), pool.cols(), std::move(flows)},
                                 .f = all.head(pool.rows()),
                                 .g = all.tail(pool.cols()),
                                 .report = {}};
    answer.plan.for_each([&](Index i, Index j, double moved) { answer.cost += moved * cost_.entry(i, j); });
    complete(*across_, answer.f, answer.g);
    complete(*down_, answer.g, answer.f);
    return answer;
  }

 private:
  static Eigen::VectorXd joined(const Eigen::VectorXd& first, const Eigen::VectorXd& second) {
    return (Eigen::VectorXd(first.size() + second.size()) << first, second).finished();
  }

  static void complete(Pricing& pricing, Eigen::VectorXd& own, const Eigen::VectorXd& other) {
    if (own.allFinite()) return;
    Eigen::VectorXd lowest = (own.array() > -infinity).select(-infinity, no_threshold(own.size()));
    lower_to(pricing.below(lowest, other, 1), other, lowest);
    own = (own.array() > -infinity).select(own, (lowest.array() < infinity).select(lowest, 0));
  }

  /// f and g in cost units; −∞ for points of no weight.
  [[nodiscard]] Eigen::VectorXd totals() const {
    return (masses_.array() > 0).select(origin_ + dual.potentials, -infinity);
  }

  /// What is within rounding of a tie is one.
  [[nodiscard]] PoolPair reduced(const Pair& pair) const {
    const double f = origin_[pair.row];
    const double g = origin_[pool.rows() + pair.col];
    const double cost = pair.cost - f - g;
    return {pair.row, pair.col, cost > 8 * machine_epsilon * (std::abs(f) + std::abs(g)) ? cost : 0};
  }

  void begin(const Flows& flows, Eigen::VectorXd origin) {
    origin_ = std::move(origin);
    const Eigen::VectorXd offers = totals();
    const Eigen::VectorXd open = (masses_.array() > 0).select(no_threshold(masses_.size()), -infinity);
    Buffer<PoolPair> first;
    for (const Flow& flow : flows) first.push_back({flow.row, flow.col, 0});
    for (const Pair& pair : across_->below(open.head(pool.rows()), offers.tail(pool.cols()), 8)) {
      first.push_back(reduced(pair));
    }
    for (const Pair& pair : down_->below(open.tail(pool.cols()), offers.head(pool.rows()), 8)) {
      first.push_back(reduced({pair.col, pair.row, pair.cost}));
    }
    pool.add(first);
  }

  CostBlock cost_;
  std::unique_ptr<Pricing> across_;
  std::unique_ptr<Pricing> down_;
  Eigen::VectorXd masses_;
  Eigen::VectorXd origin_;
};

}  // namespace ot::detail
