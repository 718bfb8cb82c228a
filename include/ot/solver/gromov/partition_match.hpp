// Partition and match: cut both sides into cells, match the cells, divide each cell's atoms among its partners, and
// match the resulting blocks on their own, directly or in the same way. The plan has about n + m entries.
#pragma once

#include <functional>
#include <numeric>
#include <ot/cost/dense_cost.hpp>
#include <ot/measure/histogram.hpp>
#include <ot/measure/k_means.hpp>
#include <ot/solver/exact/workspace.hpp>
#include <ot/solver/gromov/flows.hpp>

namespace ot::detail {

/// Some atoms of a measure, each with a positive share of its mass.
struct Portion {
  IndexList atoms;
  Buffer<double> masses;

  static Portion all_of(const Eigen::VectorXd& weights) {
    Portion portion;
    for (const Index i : support_of(weights)) portion.add(i, weights[i]);
    return portion;
  }

  void add(Index atom, double mass) {
    atoms.push_back(atom);
    masses.push_back(mass);
  }

  [[nodiscard]] Index size() const { return atoms.size(); }
  [[nodiscard]] double mass() const { return std::accumulate(masses.begin(), masses.end(), 0.0); }
  [[nodiscard]] Eigen::Map<const Eigen::VectorXd> weights() const { return {masses.data(), masses.size()}; }
};

struct Partition {
  Buffer<Portion> cells;
  Portion representatives;  ///< The atom nearest to each cell's centre, with the cell's mass.
};

/// Row k of `points` belongs to atom k of the portion.
template <Real T>
Partition partition_of(const Portion& portion, const SharedMatrix<T>& points, const KMeansSettings& settings) {
  const Clustering clusters = k_means(points, portion.weights(), settings);
  const Index count = clusters.masses.size();
  Partition partition{Buffer<Portion>(count), {IndexList(count), Buffer<double>(count)}};
  Buffer<double> nearest(count, infinity);
  for (Index k = 0; k < portion.size(); ++k) {
    const Index cell = clusters.labels[k];
    partition.cells[cell].add(portion.atoms[k], portion.masses[k]);
    const double distance = (points.map().row(k).template cast<double>() - clusters.centres.row(cell)).squaredNorm();
    if (distance >= nearest[cell]) continue;
    nearest[cell] = distance;
    partition.representatives.atoms[cell] = portion.atoms[k];
    partition.representatives.masses[cell] = clusters.masses[cell];
  }
  return partition;
}

/// What partition-and-match needs to know of a linear problem. Both are called from several threads.
struct BlockProblem {
  /// Points, one per listed atom, that are close where the atoms have similar costs.
  std::function<RowMatrix<double>(SideIndex, const IndexList&)> coordinates;
  /// The finite costs between the listed sources and targets.
  std::function<RowMatrix<double>(const IndexList&, const IndexList&)> costs;
};

/// Deals out the atoms of a cell among its partners, so that each gets the mass asked for and atoms that are cheap to
/// it. The partners are halved again and again; for two of them the result is optimal.
class CellDivider {
 public:
  /// Row k of `costs` holds the costs of atom k to the partners.
  CellDivider(const Portion& cell, RowMatrix<double> costs, Eigen::VectorXd asked)
      : shares(asked.size()), cell_(&cell), costs_(std::move(costs)), asked_(std::move(asked)) {
    // Relaxed marginals leave a cell with less, or more, than it weighs.
    const double factor = asked_.sum() / cell.mass();
    Buffer<Item> items(cell.size());
    for (Index k = 0; k < cell.size(); ++k) items[k] = {0, k, factor * cell.masses[k]};
    deal(std::move(items), {0, asked_.size()});
  }

  Buffer<Portion> shares;

 private:
  struct Item {
    double key = 0;
    Index place = 0;
    double mass = 0;
  };

  void deal(Buffer<Item> items, Range partners) {
    if (partners.size() == 1) {
      for (const Item& item : items) shares[partners.begin].add(cell_->atoms[item.place], item.mass);
      return;
    }
    const Range first{partners.begin, partners.begin + partners.size() / 2};
    const Range second{first.end, partners.end};
    const auto least = [&](Index k, Range range) {
      return costs_.row(k).segment(range.begin, range.size()).minCoeff();
    };
    for (Item& item : items) item.key = least(item.place, first) - least(item.place, second);
    std::ranges::sort(items, {}, [](const Item& item) { return std::pair(item.key, item.place); });
    const double wanted = asked_.segment(first.begin, first.size()).sum();
    Buffer<Item> taken;
    Buffer<Item> left;
    double missing = wanted;
    for (const Item& item : items) {
      const double crumb = crumb_share * wanted;
      const double mass = missing <= crumb ? 0 : (item.mass <= missing + crumb ? item.mass : missing);
      if (mass > 0) taken.push_back({0, item.place, mass});
      if (mass < item.mass) left.push_back({0, item.place, item.mass - mass});
      missing -= mass;
    }
    deal(std::move(taken), first);
    deal(std::move(left), second);
  }

  const Portion* cell_;
  RowMatrix<double> costs_;
  Eigen::VectorXd asked_;
};

/// Turns a plan between cells into one between atoms. match(sources, targets, flow) returns the flows of the block that
/// belongs to one flow of the coarse plan; its two portions have the same mass, to rounding.
template <std::invocable<const Portion&, const Portion&, const Flow&> Match>
Flows match_blocks(const BlockProblem& problem, const BothSides<Partition>& partitions, const Flows& coarse,
                   const Match& match) {
  BothSides<Buffer<Portion>> blocks{Buffer<Portion>(coarse.size()), Buffer<Portion>(coarse.size())};
  for (const SideIndex side : {row_side, col_side}) {
    const auto cell_of = [&](Index flow, SideIndex end) {
      return end == row_side ? coarse[flow].row : coarse[flow].col;
    };
    const Buffer<Portion>& cells = partitions[side].cells;
    IndexList flows;
    IndexList starts;
    group_by(all_indices(coarse.size()), cells.size(), [&](Index flow) { return cell_of(flow, side); }, flows, starts);
    parallel_for(cells.size(), infinity, [&](Index cell) {
      IndexList partners(starts[cell + 1] - starts[cell]);
      if (partners.empty()) return;
      Eigen::VectorXd asked(partners.size());
      for (Index k = 0; k < partners.size(); ++k) {
        partners[k] = partitions[1 - side].representatives.atoms[cell_of(flows[starts[cell] + k], 1 - side)];
        asked[k] = coarse[flows[starts[cell] + k]].mass;
      }
      RowMatrix<double> costs = side == row_side
                                    ? problem.costs(cells[cell].atoms, partners)
                                    : RowMatrix<double>(problem.costs(partners, cells[cell].atoms).transpose());
      CellDivider divider(cells[cell], std::move(costs), std::move(asked));
      for (Index k = 0; k < partners.size(); ++k) blocks[side][flows[starts[cell] + k]] = std::move(divider.shares[k]);
    });
  }
  Buffer<Flows> parts(coarse.size());
  parallel_for(coarse.size(), infinity, [&](Index k) {
    const Portion sources = std::move(blocks[row_side][k]);
    const Portion targets = std::move(blocks[col_side][k]);
    if (sources.size() > 0 && targets.size() > 0) parts[k] = match(sources, targets, coarse[k]);
  });
  Flows flows;
  for (Flows& part : parts) flows.append(std::exchange(part, {}));
  return flows;
}

/// Renames flows between places in two portions to flows between their atoms.
inline Flows between_atoms(Flows flows, const Portion& sources, const Portion& targets) {
  for (Flow& flow : flows) flow = flow_at(sources.atoms[flow.row], targets.atoms[flow.col], flow.mass);
  return flows;
}

/// Pairs off two portions in the order of their keys.
inline Flows match_along(const Portion& sources, const double* source_keys, const Portion& targets,
                         const double* target_keys) {
  const Eigen::VectorXd a = sources.weights();
  const Eigen::VectorXd b = targets.weights() * (sources.mass() / targets.mass());
  const IndexList row_order = ascending_order(source_keys, a.size());
  const IndexList col_order = ascending_order(target_keys, b.size());
  MassQueue rows(row_order, a);
  MassQueue cols(col_order, b);
  Flows flows;
  pair_in_order(rows, cols, infinity, flows);
  return between_atoms(std::move(flows), sources, targets);
}

/// An approximate plan for a linear problem between two portions of equal mass, in time that is nearly linear.
template <class Exact = Workspace<double>>
class RecursiveMatcher {
 public:
  static constexpr Index leaf = 96;  ///< Blocks of up to this many atoms a side are solved exactly.

  RecursiveMatcher(const BlockProblem& problem, std::uint64_t seed) : problem_(&problem), seed_(seed) {}

  [[nodiscard]] Flows match(const Portion& sources, const Portion& targets) const {
    Exact exact;
    return match(sources, targets, exact);
  }

 private:
  Flows match(const Portion& sources, const Portion& targets, Exact& exact) const {
    const Index size = std::max(sources.size(), targets.size());
    if (size <= leaf || std::min(sources.size(), targets.size()) == 1) {
      return between_atoms(solve(sources, targets, exact), sources, targets);
    }
    const KMeansSettings settings{
        .clusters = std::clamp<Index>(2 * size / leaf, 4, leaf), .seed = seed_, .iterations = 4};
    const auto cut = [&](SideIndex side, const Portion& portion) {
      return partition_of(portion, view(problem_->coordinates(side, portion.atoms)), settings);
    };
    const BothSides<Partition> partitions{cut(row_side, sources), cut(col_side, targets)};
    if (partitions[row_side].cells.size() == 1 && partitions[col_side].cells.size() == 1) {
      // The atoms of each side are all alike.
      const Eigen::VectorXd keys = Eigen::VectorXd::Zero(size);
      return match_along(sources, keys.data(), targets, keys.data());
    }
    const Flows coarse = solve(partitions[row_side].representatives, partitions[col_side].representatives, exact);
    // Only the outermost level can have several threads, and each of its blocks then needs buffers of its own.
    const bool shared = worker_count() == 1;
    return match_blocks(*problem_, partitions, coarse, [&](const Portion& x, const Portion& y, const Flow&) {
      return shared ? match(x, y, exact) : match(x, y);
    });
  }

  Flows solve(const Portion& sources, const Portion& targets, Exact& exact) const {
    const double factor = sources.mass() / targets.mass();
    const Problem block{Histogram{sources.weights()}, Histogram{factor * targets.weights()},
                        DenseCost{problem_->costs(sources.atoms, targets.atoms)}};
    return exact.solve(block, {.tolerance = 4}).plan.entries();
  }

  const BlockProblem* problem_;
  std::uint64_t seed_;
};

}  // namespace ot::detail
