// KL-unbalanced transport without entropy: minimises ⟨C, P⟩ + ρₐ KL(P1 | a) + ρᵦ KL(Pᵀ1 | b) exactly, by an active-set
// method on forests. The plan has fewer than n + m entries, and the potentials prove it optimal.
//
//   auto result = ot::solve(ot::Problem{mu, nu, ot::SqEuclidean{}, ot::KL{1}});
#pragma once

#include <ot/problem/rebound.hpp>
#include <ot/solver/entropic/sinkhorn.hpp>
#include <ot/solver/exact/network_simplex.hpp>
#include <ot/solver/unbalanced/certificate.hpp>
#include <ot/solver/unbalanced/forest.hpp>

namespace ot {
namespace detail {

/// Everything but the type of the cost.
class ForestRounds {
 public:
  /// `across` prices the cost and `down` its transpose.
  ForestRounds(Pricing& across, Pricing& down, const Eigen::VectorXd& a, const Eigen::VectorXd& b, const KL& rule)
      : across_(&across), down_(&down), a_(a), b_(b), rule_(rule), forest_(a, b, rule) {}

  /// Starts from as many of these pairs as make a forest, and gives each other point its best pair under the potential
  /// g.
  void start(const Pairs& edges, const Eigen::VectorXd& g) {
    link_without_cycles(edges);
    const Eigen::VectorXd offers = present(b_, g);
    Eigen::VectorXd f = no_threshold(a_.size());
    const Pairs best = across_->below(present(a_, f), offers, 1);
    lower_to(best, offers, f);
    const Eigen::VectorXd linked = forest_.potentials(true, infinity);
    for (const Pair& pair : best) {
      if (linked[pair.row] == infinity) forest_.link(pair);
    }
    const Eigen::VectorXd lonely = (forest_.potentials(false, infinity).array() == infinity).select(b_, 0);
    const Eigen::VectorXd reached = (f.array() < infinity).select(f, -infinity);
    for (const Pair& pair : down_->below(present(lonely, no_threshold(b_.size())), reached, 1)) {
      forest_.link(pair_at(pair.col, pair.row, pair.cost));
    }
    require_linked("source", a_, forest_.potentials(true, infinity), rule_.rho_a);
    require_linked("target", b_, forest_.potentials(false, infinity), rule_.rho_b);
    forest_.start();
  }

  /// Each round offers the forest the most violated pair of every row, the worst first.
  void run(Driver& driver) {
    for (Index idle = 0, fewest = Count::unlimited; !driver.interrupted() && idle < 1000;) {
      const Eigen::VectorXd f = forest_.potentials(true, -infinity);
      const Eigen::VectorXd g = forest_.potentials(false, -infinity);
      Pairs violated = across_->below(f, g, 1);
      std::ranges::sort(violated, {}, [&](const Pair& pair) { return pair.cost - f[pair.row] - g[pair.col]; });
      Index entered = 0;
      for (const Pair& pair : violated) entered += forest_.offer(pair) ? 1 : 0;
      driver.proceed({});
      if (entered == 0) return;
      // Rounding can keep a few pairs trading places for ever.
      idle = entered < fewest ? 0 : idle + 1;
      fewest = std::min(fewest, entered);
    }
  }

  /// Feasible potentials: c-transforms, and `unreachable` for a point with no allowed partner.
  [[nodiscard]] std::pair<Eigen::VectorXd, Eigen::VectorXd> potentials() const {
    const auto transform = [](Pricing& pricing, const Eigen::VectorXd& other, Index size) {
      Eigen::VectorXd lowest = no_threshold(size);
      lower_to(pricing.below(lowest, other, 1), other, lowest);
      return Eigen::VectorXd(lowest.cwiseMin(unreachable));
    };
    Eigen::VectorXd f = transform(*across_, forest_.potentials(false, -infinity), a_.size());
    Eigen::VectorXd g = transform(*down_, (f.array() < unreachable).select(f, -infinity), b_.size());
    return {std::move(f), std::move(g)};
  }

  [[nodiscard]] Flows flows() const { return forest_.flows(); }

 private:
  void link_without_cycles(const Pairs& edges) {
    IndexList leaders = all_indices(a_.size() + b_.size());
    const auto leader = [&](Index v) {
      while (leaders[v] != v) v = leaders[v] = leaders[leaders[v]];
      return v;
    };
    for (const Pair& pair : edges) {
      const Index first = leader(pair.row);
      const Index second = leader(a_.size() + pair.col);
      if (first == second || a_[pair.row] == 0 || b_[pair.col] == 0 || pair.cost == infinity) continue;
      leaders[first] = second;
      forest_.link(pair);
    }
  }

  static Eigen::VectorXd present(const Eigen::VectorXd& weights, const Eigen::VectorXd& potentials) {
    return (weights.array() > 0).select(potentials, -infinity);
  }

  static void require_linked(const char* kind, const Eigen::VectorXd& weights, const Eigen::VectorXd& potentials,
                             double rho) {
    for (Index k = 0; k < weights.size() && rho == infinity; ++k) {
      if (weights[k] == 0 || potentials[k] < infinity) continue;
      throw Infeasible(message("no coupling exists: ", kind, " ", k, " must keep its mass, but has no allowed pair"));
    }
  }

  Pricing* across_;
  Pricing* down_;
  Eigen::VectorXd a_;
  Eigen::VectorXd b_;
  KL rule_;
  Forest forest_;
};

struct ForestGuess {
  Flows flows;
  Eigen::VectorXd g;
};

/// The exact plan between the marginals of a rough entropic one holds most of the optimal forest.
template <BoundCost C>
ForestGuess guess_forest(const C& cost, const Eigen::VectorXd& a, const Eigen::VectorXd& b, const KL& rule) {
  if (a.size() + b.size() < 128) return {{}, Eigen::VectorXd::Zero(b.size())};
  const Sinkhorn rough{.epsilon = Relative{0.003}, .tolerance = 1e-3, .budget = {.iterations = 300}};
  const auto smooth = rough.solve(rebound_problem(cost, a, b, rule));
  const Eigen::VectorXd rows = smooth.plan.row_sums();
  Eigen::VectorXd cols = smooth.plan.col_sums();
  if (!(rows.sum() > 1e-200 && rows.sum() < 1e200 && cols.sum() > 0)) return {{}, smooth.g};
  cols *= rows.sum() / cols.sum();
  // With forbidden pairs, rounding could make all of the mass impossible to move.
  const Partial most{(1 - 1e-4) * rows.sum()};
  auto exact = cost.may_forbid() ? NetworkSimplex{}.solve(rebound_problem(cost, rows, cols, most))
                                 : NetworkSimplex{}.solve(rebound_problem(cost, rows, cols));
  return {std::move(exact.plan).release(), smooth.g};
}

}  // namespace detail

/// The default solver for KL marginals. One iteration is a round of pivots.
struct UnbalancedSimplex {
  /// The solver always runs to the optimum; it throws NotConverged if the gap or the marginal error there exceeds this
  /// (1e-7).
  Number tolerance{};
  /// Unlimited by default.
  Count max_iterations{};
  /// A run that is cut short returns feasible potentials and the best plan so far, with their gap.
  Budget budget{};
  Progress progress{};

  template <class P>
  [[nodiscard]] auto solve(const P& problem) const {
    return run(problem, nullptr);
  }

  /// Starts from the pairs of an earlier exact plan.
  template <DiscreteProblem P, Real T>
  [[nodiscard]] auto solve(const P& problem, const Result<SparsePlan<T>>& previous) const {
    const detail::WarmStart checked = detail::warm_start_from(problem, previous);
    detail::ForestGuess guess{{}, previous.g};
    guess.flows.insert(guess.flows.end(), checked.flows.begin(), checked.flows.end());
    return run(problem, &guess);
  }

 private:
  template <class P>
  [[nodiscard]] auto run(const P& problem, const detail::ForestGuess* warm) const {
    using namespace detail;
    static_assert(
        DiscreteProblem<P> && std::same_as<typename P::Marginals, KL> && !ApproximatesKernel<typename P::Cost>,
        "ot::UnbalancedSimplex needs KL marginals and a cost with entries: use ot::NetworkSimplex for other "
        "marginals, and ot::Sinkhorn for Nystrom, Lcn and PositiveFeatures");
    using Answer = Result<SparsePlan<typename P::Scalar>>;
    const KL rule = problem.marginals;
    const Eigen::VectorXd& a = problem.mu.masses();
    const Eigen::VectorXd& b = problem.nu.masses();
    const auto cost = problem.bound_cost();
    if (rule.rho_a == infinity && rule.rho_b == infinity) {
      auto exact = NetworkSimplex{tolerance, max_iterations, budget, progress}.solve(
          rebound_problem(cost, a, b * balancing_factor(problem.mu, problem.nu)));
      return Answer{exact.cost,  exact.objective, {a.size(), b.size(), std::move(exact.plan).release()},
                    exact.f,     exact.g,         0,
                    exact.report};
    }
    Driver driver{"UnbalancedSimplex", *this, 1e-7};
    const auto across = make_pricing(cost);
    const auto down = make_pricing(cost.transposed());
    ForestRounds rounds(*across, *down, a, b, rule);
    const ForestGuess guess = warm != nullptr ? *warm : guess_forest(cost, a, b, rule);
    Pairs edges;
    for (const Flow& flow : guess.flows) edges.push_back({flow.row, flow.col, cost(flow.row, flow.col)});
    rounds.start(edges, (guess.g.array().abs() < 1e280).select(guess.g, 0));
    rounds.run(driver);

    Answer result{.plan = {a.size(), b.size(), rounds.flows()}, .f = {}, .g = {}, .report = {}};
    std::tie(result.f, result.g) = rounds.potentials();
    result.plan.for_each([&](Index i, Index j, double mass) { result.cost += mass * cost(i, j); });
    const Eigen::VectorXd sent = result.plan.apply(Eigen::VectorXd::Ones(b.size()));
    require(sent.sum() < Forest::most_mass / 2,
            "UnbalancedSimplex: the optimal mass overflows: raise rho, or add a constant to the costs");
    KlCertificate certificate(result.cost);
    certificate.add(a, sent, result.f, rule.rho_a);
    certificate.add(b, result.plan.apply_transpose(Eigen::VectorXd::Ones(a.size())), result.g, rule.rho_b);
    result.objective = certificate.record().objective;
    result.report = driver.finish(certificate.record());
    return result;
  }
};

}  // namespace ot
