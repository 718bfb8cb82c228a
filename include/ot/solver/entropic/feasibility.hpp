// Proves that forbidden pairs leave no plan. The potentials of columns that cannot be supplied rise without end, so
// they soon stand above the rest, and one of their level sets fails Hall's condition.
#pragma once

#include <ot/solver/entropic/dual.hpp>

namespace ot::detail {

/// The least bound on the movable mass that a level set S of g gives: a(rows that reach S) + b(columns outside S).
inline double least_level_cut(const Eigen::VectorXd& a, const Eigen::VectorXd& best_allowed, const Eigen::VectorXd& b,
                              const Eigen::VectorXd& g) {
  Buffer<std::pair<double, double>> events;
  for (Index i = 0; i < a.size(); ++i) events.emplace_back(best_allowed[i], a[i]);
  for (Index j = 0; j < b.size(); ++j) events.emplace_back(g[j], -b[j]);
  // Among equals the rows come first, so every prefix bounds the mass.
  std::ranges::sort(events, std::greater{});
  AccurateSum cut;
  cut += b.sum();
  double least = cut.value();
  for (const auto& [level, change] : events) {
    cut += change;
    least = std::min(least, cut.value());
  }
  return least;
}

/// Throws Infeasible if the last evaluation proves that more than `slack` of the required mass cannot be moved.
inline void check_feasible(const Dual& dual, double slack) {
  const MarginalPolicy& policy = dual.policy();
  if (!policy.rows.is_exact() && !policy.cols.is_exact() && !policy.is_partial()) return;
  const Eigen::VectorXd scores = (dual.b().array() > 0).select(dual.best_response(), -infinity);
  const auto best = dual.kernel().best_allowed(scores);
  if (!best || scores.hasNaN()) return;
  const double required = policy.is_partial() ? policy.moved : (policy.rows.is_exact() ? dual.a() : dual.b()).sum();
  double movable = 0;
  if (policy.is_partial() || policy.is_balanced()) {
    movable = least_level_cut(dual.a(), *best, dual.b(), scores);
  } else if (policy.rows.is_exact()) {
    movable = (best->array() > -infinity).select(dual.a(), 0).sum();
  } else {
    movable = (scores.array() < unreachable / 2).select(dual.b(), 0).sum();
  }
  if (movable < required * (1 - std::max(slack, 1e-12))) {
    throw Infeasible(message("no coupling exists: the forbidden pairs let at most ", std::max(movable, 0.0),
                             " of the required mass ", required, " move; allow more pairs, or relax the marginals"));
  }
}

}  // namespace ot::detail
