// What a limit of k entries means to one column. Its convex relaxation is the squared k-support norm,
// ‖p‖² = max over τ of 2τ Σ pᵢ − kτ² + Σ max(pᵢ − τ, 0)²: up to a level τ, mass is free of the quadratic penalty.
#pragma once

#include <numeric>
#include <ot/plan/sparse_plan.hpp>
#include <ot/solver/regularised/quadratic_dual.hpp>

namespace ot::detail {

/// The τ with Σ min(valueᵢ/τ, 1) = k, or 0 if no more than k are positive. It sorts the values, the largest first.
inline double saturation_level(Buffer<double>& values, Index k) {
  std::ranges::sort(values, std::greater{});
  if (values.size() <= k || values[k] <= 0) return 0;
  double rest = std::accumulate(values.rbegin(), values.rend() - k, 0.0);
  for (Index full = k - 1;; --full) {
    rest += values[full];
    const double level = rest / static_cast<double>(k - full);
    if (full == 0 || values[full - 1] >= level) return level;
  }
}

inline double squared_support_norm(Buffer<double>& values, Index k) {
  const double level = saturation_level(values, k);
  double sum = 0;
  for (const double value : values) sum += value * std::max(value, level);
  return sum;
}

/// Cuts each column of a coupling down to k entries and keeps its sum. Column after column takes, among its own pairs,
/// the k masses that bring the row sums nearest to `masses`, which holds a and then b.
inline Flows thinned(const PairPool& pool, Eigen::VectorXd entries, const Eigen::VectorXd& masses, Index k) {
  const Eigen::VectorXd relaxed = entries;
  Eigen::VectorXd shortfall = masses.head(pool.rows());
  Eigen::VectorXd largest = Eigen::VectorXd::Zero(pool.cols());
  for (Index e = 0; e < entries.size(); ++e) {
    shortfall[pool.pairs[e].row] -= entries[e];
    largest[pool.pairs[e].col] = std::max(largest[pool.pairs[e].col], entries[e]);
  }
  Buffer<std::pair<double, Index>> wishes;
  Buffer<double> offers;
  for (int pass = 0; pass < 20; ++pass) {
    for (Index j = 0; j < pool.cols(); ++j) {
      wishes.clear();
      for (const Index e : pool.column(j)) {
        const double wish = shortfall[pool.pairs[e].row] += std::exchange(entries[e], 0);
        if (relaxed[e] >= 1e-4 * largest[j]) wishes.emplace_back(-wish, e);
      }
      if (wishes.empty()) continue;
      std::ranges::sort(wishes);
      wishes.resize(std::min(k, wishes.size()));
      offers.clear();
      for (const auto& wish : wishes) offers.push_back(wish.first - wishes[0].first);
      const double level = fill_level(offers, masses[pool.rows() + j], 0);
      for (Index w = 0; w < wishes.size(); ++w) {
        const Index e = wishes[w].second;
        shortfall[pool.pairs[e].row] -= entries[e] = std::max(level - offers[w], 0.0);
      }
    }
  }
  Flows flows;
  for (Index e = 0; e < entries.size(); ++e) {
    if (entries[e] > 0) flows.push_back({pool.pairs[e].row, pool.pairs[e].col, entries[e]});
  }
  return flows;
}

}  // namespace ot::detail
