// The simplex on a level of any size: optimise over a small pool of arcs, price all pairs, add the violators and keep
// the basis, until pricing finds none.
#pragma once

#include <ot/solver/exact/greedy.hpp>
#include <ot/solver/exact/pieces.hpp>
#include <ot/solver/exact/seeds.hpp>

namespace ot::detail {

class PoolStage {
 public:
  PoolStage(const Level& level, Estimate estimate)
      : level_(level),
        pricing_(level.ground->pricing(row_side)),
        estimate_(std::move(estimate)),
        // Without a low-dimensional geometry, stale potentials mislead after only a few pivots.
        rounds_(level.ground->is_spatial() ? 3000 : 25000) {
    Pairs seeds = seed_pairs(level, *pricing_, estimate_);
    append_slack_pairs(seeds);
    adopt(seeds);
  }

  [[nodiscard]] double cost(Index i, Index j) const { return level_.cost(i, j); }

  /// The share of the edges that are in the pool.
  [[nodiscard]] double share_in_pool(const Edges& edges) const {
    const auto in_pool = std::ranges::count_if(edges, [&](const Edge& edge) {
      const auto row = std::ranges::equal_range(pool_, edge.pair.row, {}, &Arc::from);
      return edge.pair.row == level_.sides[row_side].points() ||
             std::ranges::find(row, level_.rows() + edge.pair.col, &Arc::to) != row.end();
    });
    return static_cast<double>(in_pool) / static_cast<double>(edges.size());
  }

  /// A first basis from the `earlier` plan, if any, and from the pool's tightest arcs.
  [[nodiscard]] Edges greedy_start(const Edges& earlier) const {
    Pairs pairs;
    for (const Arc& arc : pool_) {
      const Index j = arc.to - level_.rows();
      pairs.push_back(pair_at(arc.from, j,
                              arc.cost - estimate_.potentials[row_side][arc.from] - estimate_.potentials[col_side][j]));
    }
    std::ranges::sort(pairs, {}, &Pair::cost);
    Greedy greedy;
    greedy.reset(level_.sides);
    greedy.follow(earlier);
    for (const Pair& pair : pairs) greedy.fill(pair);
    greedy.complete([&](Index i, Index j) { return cost(i, j); }, pairs);
    for (Edge& edge : greedy.edges()) edge.pair.cost = cost(edge.pair.row, edge.pair.col);
    return std::move(greedy.edges());
  }

  /// Gets close to the optimum, which is all that a coarse level needs.
  void approach(Basis& basis, const RoundMonitor& monitor) {
    std::erase_if(pool_, [&](const Arc& arc) { return basis.contains(arc); });
    for (Index size = 512; 2 * size <= basis.nodes() && !monitor.interrupted(); size *= 8) {
      optimise_pieces(basis, pool_, size);
    }
    // A round's pivots are limited by long cycles, so even a large tree is far from optimal while it makes dozens.
    Index enough = std::min<Index>(basis.nodes() / 600, 32);
    rounds_.run(basis, pool_, enough, monitor);
    for (bool far = true; far && !monitor.interrupted(); enough /= 2) {
      far = add_violators(basis) > basis.nodes() / 20;
      far = rounds_.run(basis, pool_, enough, monitor) > 0 && far;
    }
  }

  void optimise(Basis& basis, const RoundMonitor& monitor) {
    rounds_.run(basis, pool_, 0, monitor);
    // Violators that lead to no pivot are rounding noise.
    while (!monitor.interrupted() && add_violators(basis) > 0 && rounds_.run(basis, pool_, 0, monitor) > 0) {
    }
  }

  /// Lowers each row's potential to its least reduced cost, and says whether any moved.
  bool make_feasible(Buffer<double>& potentials) {
    Pairs pairs = price(potentials, 1);
    append_slack_pairs(pairs);
    bool lowered = false;
    for (const Pair& pair : pairs) {
      const double value = pair.cost - potentials[level_.rows() + pair.col];
      lowered = lowered || value < potentials[pair.row];
      potentials[pair.row] = std::min(potentials[pair.row], value);
    }
    return lowered;
  }

  /// Gives arcs that left the basis with a stand-in cost their true one.
  void restore_costs() {
    for (Arc& arc : pool_) {
      arc.cost =
          std::min(cost(std::min(arc.from, arc.to), std::max(arc.from, arc.to) - level_.rows()), forbidding_cost);
    }
  }

 private:
  [[nodiscard]] Arc arc_of(const Pair& pair) const {
    return {pair.row, static_cast<Node>(level_.rows()) + pair.col, pair.cost};
  }

  [[nodiscard]] bool touches_slack(const Arc& arc) const {
    return std::min(arc.from, arc.to) == level_.sides[row_side].points() ||
           std::max(arc.from, arc.to) == level_.rows() + level_.sides[col_side].points();
  }

  void append_slack_pairs(Pairs& pairs) const {
    const auto& [rows, cols] = level_.sides;
    if (!rows.has_slack()) return;
    for (Index i = 0; i < rows.points(); ++i) pairs.push_back(pair_at(i, cols.points(), rows.slack_costs[i]));
    for (Index j = 0; j < cols.nodes(); ++j) pairs.push_back(pair_at(rows.points(), j, cols.slack_costs[j]));
  }

  /// The pool becomes the distinct allowed pairs, by row.
  void adopt(const Pairs& pairs) {
    Pairs by_row;
    IndexList starts;
    group_by(pairs, level_.rows(), [](const Pair& pair) { return pair.row; }, by_row, starts);
    Buffer<Node> last_row(level_.cols(), -1);
    pool_.resize(by_row.size());
    Index count = 0;
    for (const Pair& pair : by_row) {
      pool_[count] = arc_of(pair);
      count +=
          static_cast<Index>(std::exchange(last_row[pair.col], pair.row) != pair.row && pair.cost < forbidding_cost);
    }
    pool_.resize(count);
  }

  Pairs price(const Buffer<double>& potentials, Index most) {
    return pricing_->below(Eigen::VectorXd::Map(potentials.data(), level_.sides[row_side].points()),
                           Eigen::VectorXd::Map(&potentials[level_.rows()], level_.sides[col_side].points()), most);
  }

  /// Returns how many rows have a violated pair.
  Index add_violators(Basis& basis) {
    basis.refresh_potentials();
    basis.lowered_potentials(lowered_);
    if (pool_.size() > 32 * basis.nodes()) drop_loose_arcs();
    const bool slow = !level_.ground->is_spatial();
    Buffer<double> limits = lowered_;
    // A slow pass also brings each row's best pairs that are not violated yet, as they may be next.
    const bool wide = slow && last_violators_ > basis.nodes() / 50;
    if (wide) std::fill_n(limits.begin(), level_.rows(), infinity);
    const Pairs pairs = price(limits, slow ? 8 : 3);
    Index rows = 0;
    Node last = -1;
    for (const Pair& pair : pairs) {
      const Arc arc = arc_of(pair);
      if (std::exchange(last, pair.row) != pair.row && arc.cost - lowered_[arc.to] < lowered_[arc.from]) ++rows;
      if (arc.cost < forbidding_cost && !basis.contains(arc)) pool_.push_back(arc);
    }
    return last_violators_ = rows;
  }

  /// Halves the pool, which keeps memory linear however many passes are needed.
  void drop_loose_arcs() {
    const auto reduced = [&](const Arc& arc) { return arc.cost - lowered_[arc.from] - lowered_[arc.to]; };
    Buffer<double> sample;
    for (Index k = 0; k < pool_.size(); k += 61) sample.push_back(reduced(pool_[k]));
    std::ranges::nth_element(sample, sample.begin() + sample.size() / 2);
    const double median = std::max(sample[sample.size() / 2], 0.0);
    std::erase_if(pool_, [&](const Arc& arc) { return reduced(arc) >= median && !touches_slack(arc); });
  }

  const Level& level_;
  std::unique_ptr<Pricing> pricing_;
  Estimate estimate_;
  Rounds rounds_;
  Arcs pool_;
  Buffer<double> lowered_;
  Index last_violators_ = 0;
};

}  // namespace ot::detail
