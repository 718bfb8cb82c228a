// Reduces each marginal rule, and saturated costs, to one form: transport in which mass may stay unmoved at a price.
//   Partial:    unmoved mass is free, and a set mass moves.
//   TV:         unmoved mass costs ρ; or less, where overfilling a point at a negative cost is cheaper.
//   Saturated:  unmoved mass costs half the cap on each side, and is then paired off as if through a transit node.
#pragma once

#include <ot/problem/duality_gap.hpp>
#include <ot/problem/marginals.hpp>
#include <ot/solver/exact/simplex.hpp>

namespace ot::detail {

/// The weights of a problem, checked against its rule.
struct Totals {
  BothSides<const Eigen::VectorXd*> masses{};
  BothSides<double> totals{};
  double precision = 0;
  double factor = 1;  ///< For Balanced.
  double moved = 0;   ///< For Partial.

  template <DiscreteMeasure Mu, DiscreteMeasure Nu, MarginalRule Rule>
  Totals(const Mu& mu, const Nu& nu, const Rule& rule)
      : masses{&mu.masses(), &nu.masses()},
        totals{mu.total_mass(), nu.total_mass()},
        precision(std::max(mu.weight_precision(), nu.weight_precision())) {
    if constexpr (std::same_as<Rule, Balanced>) factor = balancing_factor(mu, nu);
    if constexpr (std::same_as<Rule, Partial>) moved = movable_mass(rule, mu, nu);
  }
};

/// Costs that are known to have no negative entry.
template <class C>
concept NeverNegative = requires(const C& cost) { cost.metric(); };

class ExactTransport {
 public:
  ExactSolution solution;
  double objective = 0;
  Report report;

  template <CostEntries C, MarginalRule Rule>
  void solve(const C& cost, const Totals& totals, const Rule& rule, const WarmStart* warm, Driver& driver) {
    const double total = std::max(totals.totals[row_side], totals.totals[col_side]);
    demands_.masses = totals.masses;
    demands_.factors = {1, totals.factor};
    demands_.total = total;
    demands_.noise = (8 * totals.precision + std::abs(totals.factor - 1)) * total;
    run_ = {&totals, warm, &driver};
    penalty_ = 0;
    dual_ = {};
    reduce(cost, rule);
    finish(driver);
  }

 private:
  template <CostEntries C>
  void reduce(const C& cost, Balanced /*rule*/) {
    for (Buffer<double>& costs : demands_.unmoved_costs) costs.clear();
    solve_reduced(cost, 0);
  }

  template <CostEntries C>
  void reduce(const C& cost, Partial /*rule*/) {
    price_unmoved({0, 0});
    solve_reduced(cost, run_.totals->moved);
  }

  template <CostEntries C>
  void reduce(const C& cost, TV rule) {
    price_unmoved({rule.rho, rule.rho});
    find_negative_pairs(cost, rule.rho);
    solve_with_surplus(cost, rule.rho, rule.rho);
    for (const SideIndex side : {row_side, col_side}) {
      for (const Pair& pair : negative_[side]) {
        const double mass = solution.unmoved[side][pair.row];
        if (mass == 0) continue;
        solution.flows.push_back(side == row_side ? flow_at(pair.row, pair.col, mass)
                                                  : flow_at(pair.col, pair.row, mass));
        solution.cost += mass * pair.cost;
      }
    }
    penalty_ = rule.rho * (unmoved_mass(row_side) + unmoved_mass(col_side));
  }

  template <BoundCost Inner>
  void reduce(const CappedCost<Inner>& cost, Balanced rule) {
    if (cost.cap >= forbidding_cost) return reduce(cost.inner, rule);
    price_unmoved({cost.cap / 2, cost.cap / 2});
    solve_reduced(cost.inner, 0);
    pair_off_unmoved(cost, infinity);
  }

  template <BoundCost Inner>
  void reduce(const CappedCost<Inner>& cost, Partial rule) {
    if (cost.cap >= forbidding_cost) return reduce(cost.inner, rule);
    price_unmoved({cost.cap / 2, cost.cap / 2});
    solve_reduced(cost.inner, 0);
    const double missing = run_.totals->moved - moved_mass();
    // If more than the mass gains by moving below the cap, the cap plays no part.
    if (missing < 0) return reduce(cost.inner, rule);
    pair_off_unmoved(cost, missing);
    for (const SideIndex side : {row_side, col_side}) {
      credit_unmoved(side, run_.totals->moved, cost.cap / 2);
    }
  }

  template <BoundCost Inner>
  void reduce(const CappedCost<Inner>& cost, TV rule) {
    if (cost.cap >= 2 * rule.rho) return reduce(cost.inner, rule);
    price_unmoved({rule.rho, rule.rho});
    find_negative_pairs(cost.inner, rule.rho);
    if (cost.cap < 0 || !negative_[row_side].empty()) {
      return reduce(EntryCost(cost, all_indices(cost.rows()), all_indices(cost.cols()), cost.reads_by_row()), rule);
    }
    // The cap is below 2ρ, so all of the lighter side moves.
    price_unmoved({cost.cap / 2, cost.cap / 2});
    solve_with_surplus(cost.inner, cost.cap / 2, rule.rho);
    pair_off_unmoved(cost, infinity);
    penalty_ = rule.rho * (unmoved_mass(row_side) + unmoved_mass(col_side));
  }

  void price_unmoved(BothSides<double> prices) {
    for (const SideIndex side : {row_side, col_side}) {
      demands_.unmoved_costs[side].assign(demands_.masses[side]->size(), prices[side]);
    }
  }

  /// Finds each point's most negative cost, and takes it off the price of leaving that point's mass unmoved.
  template <CostEntries C>
  void find_negative_pairs([[maybe_unused]] const C& cost, [[maybe_unused]] double rho) {
    for (Pairs& pairs : negative_) pairs.clear();
    if constexpr (!NeverNegative<C>) {
      for (const SideIndex side : {row_side, col_side}) {
        zeros_.assign(demands_.masses[1 - side]->size(), 0);
        visit_cheapest(
            cost, side, demands_.masses[side]->size(), [](Index) { return 0.0; }, zeros_,
            [&](const Pair& pair) {
              require(pair.cost >= -2 * rho, "TV: cost(", pair.row, ", ", pair.col, ") is ", pair.cost, " and rho is ",
                      rho, ": the objective is unbounded unless every cost is at least -2 rho");
              demands_.unmoved_costs[side][pair.row] += pair.cost;
              negative_[side].push_back(pair);
            });
        if (negative_[side].empty()) return;
      }
    }
  }

  /// Solves, and sums the dual objective.
  template <CostEntries C>
  void solve_reduced(const C& cost, double exact_mass) {
    demands_.exact_mass = exact_mass;
    simplex_.solve(cost, demands_, run_.warm, *run_.driver, solution);
    dual_ = {};
    for (const SideIndex side : {row_side, col_side}) {
      for (Index i = 0; i < solution.potentials[side].size(); ++i) {
        dual_.add(demands_.mass(side, i), solution.potentials[side][i]);
      }
      credit_unmoved(side, exact_mass, solution.premiums[side]);
    }
  }

  /// The dual objective counts potentials from `ceiling` down, but for the mass that must move.
  void credit_unmoved(SideIndex side, double moved, double ceiling) {
    const double total = run_.totals->totals[side] * demands_.factors[side];
    dual_.add(total - moved, -ceiling);
    dual_.allow(total * std::abs(ceiling));
  }

  /// The heavier side keeps its surplus whatever the plan. Solving with that side's `price` moved to the other changes
  /// no plan, and keeps a large price out of the potentials until the end, when they are brought within ±ρ.
  template <CostEntries C>
  void solve_with_surplus(const C& cost, double price, double rho) {
    const double surplus = run_.totals->totals[row_side] - run_.totals->totals[col_side];
    const double lean = std::abs(surplus) > 4 * machine_epsilon * demands_.total ? std::copysign(1.0, surplus) : 0;
    const auto transfer = [](BothSides<Buffer<double>>& values, double to_rows) {
      for (double& value : values[row_side]) value += to_rows;
      for (double& value : values[col_side]) value -= to_rows;
    };
    transfer(demands_.unmoved_costs, -lean * price);
    solve_reduced(cost, 0);
    transfer(solution.potentials, lean * rho - solution.premiums[row_side]);
    dual_.add(lean * surplus, rho);
    dual_.allow(rho * demands_.total);
  }

  /// Moves up to `most` of the unmoved mass, in the order of the points.
  template <CostEntries C>
  void pair_off_unmoved(const C& cost, double most) {
    auto& [rows, cols] = solution.unmoved;
    const double crumb = 4 * machine_epsilon * demands_.total;
    AccurateSum added;
    for (Index i = 0, j = 0; i < rows.size() && j < cols.size() && most > crumb;) {
      const double mass = std::min({rows[i], cols[j], most});
      if (mass > std::min({crumb, 1e-9 * demands_.mass(row_side, i), 1e-9 * demands_.mass(col_side, j)})) {
        solution.flows.push_back(flow_at(i, j, mass));
        added += mass * cost(i, j);
      }
      most -= mass;
      cols[j] -= mass;
      rows[i] -= mass;
      rows[i] == 0 ? ++i : ++j;
    }
    solution.cost += added.value();
  }

  [[nodiscard]] double unmoved_mass(SideIndex side) const {
    AccurateSum sum;
    for (const double mass : solution.unmoved[side]) sum += mass;
    return sum.value();
  }

  [[nodiscard]] double moved_mass() const {
    AccurateSum sum;
    for (const Flow& flow : solution.flows) sum += flow.mass;
    return sum.value();
  }

  /// Sorts the flows by row and column, joins repeated pairs, and has the driver judge the run.
  void finish(const Driver& driver) {
    by_row_.reserve(static_cast<Index>(solution.flows.capacity()));
    group_by(
        solution.flows, solution.unmoved[row_side].size(), [](const Flow& flow) { return flow.row; }, by_row_, starts_);
    solution.flows.clear();
    for (Index i = 0; i + 1 < starts_.size(); ++i) {
      const std::span row(by_row_.data() + starts_[i], by_row_.data() + starts_[i + 1]);
      if (row.size() > 1) std::ranges::sort(row, {}, &Flow::col);
      for (const Flow& flow : row) {
        if (&flow != row.data() && solution.flows.back().col == flow.col) {
          solution.flows.back().mass += flow.mass;
        } else {
          solution.flows.push_back(flow);
        }
      }
    }
    objective = solution.cost + penalty_;
    const double gap = dual_.gap_to(objective);
    const double marginal_error = solution.lost > 0 ? 2 * solution.lost / std::max(moved_mass(), solution.lost) : 0;
    const bool feasible = !driver.interrupted() || solution.lost <= demands_.noise;
    report = driver.finish({.error = feasible ? gap : infinity, .marginal_error = marginal_error, .gap = gap});
  }

  struct Run {
    const Totals* totals = nullptr;
    const WarmStart* warm = nullptr;
    Driver* driver = nullptr;
  } run_;
  Simplex simplex_;
  Demands demands_;
  DualSum dual_;
  double penalty_ = 0;
  BothSides<Pairs> negative_;
  Buffer<double> zeros_;
  Flows by_row_;
  IndexList starts_;
};

}  // namespace ot::detail
