// Lsh{cost} allows only the pairs that share a bucket in one of a few locality-sensitive hashes. They always admit a
// coupling, and finding them takes O(n log n).
#pragma once

#include <optional>
#include <ot/cost/adaptors/cloud_cost.hpp>
#include <ot/cost/adaptors/hash_tree.hpp>
#include <ot/cost/pricing/pricing.hpp>

namespace ot {

struct LshOptions {
  /// About this many pairs are kept per point (64). From the size of the larger measure on, all pairs are.
  Count neighbours{};
  /// The number of hashes that share them (8).
  Count tables{};
  Seed seed{};
};

namespace detail {

/// The finite pairs that share a bucket, with their costs. About `matched_share` of the tables, and at least one,
/// match masses; the others keep the pairs that are near in space, which is what relaxed marginals use.
inline Pairs hashed_pairs(const CloudCost& cost, const Eigen::VectorXd& a, const Eigen::VectorXd& b,
                          const LshOptions& options, double matched_share) {
  const Index size = std::max(a.size(), b.size());
  const Index neighbours = std::min(options.neighbours.at_least(1, "neighbours", 64), size);
  const Index asked_tables = options.tables.at_least(1, "tables", 8);
  const Index tables = neighbours == size ? 1 : std::min(asked_tables, neighbours);
  require_fits("the hashed pairs", std::min(a.size(), b.size()) + size, neighbours, sizeof(Pair) / 2,
               "lower .neighbours");
  // Points of no weight are hashed too, so that they get potentials.
  const Eigen::VectorXd row_masses = (a / a.sum()).cwiseMax(1e-20);
  const Eigen::VectorXd col_masses = (b / b.sum()).cwiseMax(1e-20);
  struct Table {
    IndexList cols;
    Buffer<HashTree::Member> members;
    IndexList starts;
  };
  Buffer<Table> hashes(tables);
  parallel_for(tables, 500 * static_cast<double>(size * tables), [&](Index t) {
    const bool matched = static_cast<double>(t) < matched_share * static_cast<double>(tables);
    const HashTree tree(cost.sources, cost.targets, row_masses, col_masses, divide_up(neighbours, tables), matched,
                        Random(options.seed.value, t));
    hashes[t].cols = tree.cols();
    group_by(
        tree.members(), a.size(), [](const auto& member) { return member.row; }, hashes[t].members, hashes[t].starts);
  });
  const CostBlock block = cost.between(cost.sources, cost.targets);
  const Index grain = std::max<Index>(256, a.size() / 64);
  return collect_pairs(a.size(), grain, 10 * static_cast<double>(neighbours), [&](Range rows, Pairs& found) {
    IndexList last_row(b.size(), -1);
    for (Index i = rows.begin; i < rows.end; ++i) {
      for (const Table& table : hashes) {
        for (Index member = table.starts[i]; member < table.starts[i + 1]; ++member) {
          for (Index k = table.members[member].cols.begin; k < table.members[member].cols.end; ++k) {
            const Index j = table.cols[k];
            if (std::exchange(last_row[j], i) == i) continue;
            if (const double entry = block.entry(i, j); entry < infinity) found.push_back(pair_at(i, j, entry));
          }
        }
      }
    }
  });
}

}  // namespace detail

template <std::copy_constructible C = SqEuclidean>
class Lsh : public detail::Adaptor<C, LshOptions> {
 public:
  explicit Lsh(C cost = {}, LshOptions options = {}) : detail::Adaptor<C, LshOptions>(std::move(cost), options) {}

  /// The kept pairs, for the solvers that read entries.
  template <PointMeasure Mu, PointMeasure Nu>
    requires CostBetween<C, Mu, Nu>
  [[nodiscard]] detail::ListedCost bind(const Mu& mu, const Nu& nu) const {
    const detail::CloudCost clouds = detail::cloud_cost(this->cost(), bind_cost(this->cost(), mu, nu), mu, nu);
    return {mu.size(), nu.size(), detail::hashed_pairs(clouds, mu.masses(), nu.masses(), this->options(), 0.5)};
  }
};

}  // namespace ot
