// A transport problem at one resolution, as the simplex sees it: supplies on both sides and the costs between them.
#pragma once

#include <ot/cost/pricing/pricing.hpp>
#include <ot/solver/exact/quanta.hpp>

namespace ot::detail {

/// Indexes whatever rows and columns both have.
using SideIndex = std::size_t;
inline constexpr SideIndex row_side = 0;
inline constexpr SideIndex col_side = 1;

template <class T>
using BothSides = std::array<T, 2>;

inline std::int32_t& end_of(Pair& pair, SideIndex side) { return side == row_side ? pair.row : pair.col; }
inline std::int32_t end_of(const Pair& pair, SideIndex side) { return side == row_side ? pair.row : pair.col; }

/// An arc of a basis.
struct Edge {
  Pair pair;
  Quanta flow = 0;
};
using Edges = Buffer<Edge>;

/// Costs from here up forbid their pair, like +inf: sums of them could overflow.
inline constexpr double forbidding_cost = 1e280;

/// The costs of a level. Behind this interface the simplex is compiled once for all costs.
class Ground {
 public:
  Ground() = default;
  Ground(const Ground&) = delete;
  Ground& operator=(const Ground&) = delete;
  virtual ~Ground() = default;

  [[nodiscard]] virtual double operator()(Index i, Index j) const = 0;

  /// Whether the points lie in a few dimensions. If not, pricing reads every pair, so passes should be few and long.
  [[nodiscard]] virtual bool is_spatial() const = 0;

  /// Pricing whose rows are the points of `side`.
  [[nodiscard]] virtual std::unique_ptr<Pricing> pricing(SideIndex side) const = 0;

  /// The ground in which points 2k and 2k + 1 of `side` are one; point 2k has shares[k] of its mass.
  [[nodiscard]] virtual std::unique_ptr<Ground> halved(SideIndex side, const Buffer<double>& shares) const = 0;
};

/// The nodes of one side. Where mass may stay unmoved, each side ends with a slack node that absorbs the other's.
struct Side {
  Buffer<Quanta> supplies;
  Buffer<double> slack_costs;  ///< From each node to the other side's slack node; empty if there is none.

  [[nodiscard]] bool has_slack() const { return !slack_costs.empty(); }
  [[nodiscard]] Index nodes() const { return supplies.size(); }
  [[nodiscard]] Index points() const { return nodes() - (has_slack() ? 1 : 0); }
};

/// The cost between two nodes, slack nodes included; `entries` has those between points.
template <CostEntries Entries>
double node_cost(const BothSides<Side>& sides, const Entries& entries, Index i, Index j) {
  if (j == sides[col_side].points()) return sides[row_side].slack_costs[i];
  if (i == sides[row_side].points()) return sides[col_side].slack_costs[j];
  return entries(i, j);
}

struct Level {
  std::unique_ptr<Ground> ground;
  BothSides<Side> sides;

  [[nodiscard]] Index rows() const { return sides[row_side].nodes(); }
  [[nodiscard]] Index cols() const { return sides[col_side].nodes(); }
  [[nodiscard]] double cost(Index i, Index j) const { return node_cost(sides, *ground, i, j); }

  [[nodiscard]] Level halved(SideIndex side) const {
    const Side& fine = sides[side];
    Level coarse;
    coarse.sides[1 - side] = sides[1 - side];
    Side& merged = coarse.sides[side];
    Buffer<double> shares(divide_up(fine.points(), 2), 1.0);
    for (Index k = 0; k < fine.points(); k += 2) {
      const Index partner = std::min(k + 1, fine.points() - 1);
      merged.supplies.push_back(fine.supplies[k] + (partner == k ? 0 : fine.supplies[partner]));
      const double share = roughly(fine.supplies[k]) / roughly(merged.supplies.back());
      shares[k / 2] = share;
      if (fine.has_slack())
        merged.slack_costs.push_back(std::lerp(fine.slack_costs[partner], fine.slack_costs[k], share));
    }
    if (fine.has_slack()) {
      merged.supplies.push_back(fine.supplies.back());
      merged.slack_costs.push_back(fine.slack_costs.back());
    }
    coarse.ground = ground->halved(side, shares);
    return coarse;
  }

 private:
  static double roughly(Quanta quanta) { return static_cast<double>(static_cast<std::int64_t>(quanta >> 64) + 1); }
};

}  // namespace ot::detail
