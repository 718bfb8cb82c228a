// Balanced transport on a tree. The flow up each edge is the excess of the subtree below it, so W₁ = Σ length · |flow|.
#pragma once

#include <numeric>
#include <ot/cost/tree_cost.hpp>
#include <ot/plan/sparse_plan.hpp>
#include <ot/solver/closed_form/scaled_masses.hpp>

namespace ot::detail {

/// Calls visit(node, flow) upwards over the edges, and returns the cost. A flow that rounding alone
/// can explain counts as none, so that it cannot pick up the length of a long edge.
template <class Visit>
double balance_tree(const TreeCost& cost, const std::array<ScaledMasses, 2>& masses, const Visit& visit) {
  struct Excess {
    double value = 0;
    double noise = 0;  // A bound on the rounding error in the value, in units of the machine epsilon.

    void add(double more, double its_noise) {
      value += more;
      noise += its_noise + std::abs(value);
    }
  };
  const auto& [a, b] = masses;
  cost.require_sizes(a.size, b.size);
  Scratch<Excess> excess(cost.tree().size());
  std::fill_n(excess.data(), cost.tree().size(), Excess{});
  for (Index k = 0; k < std::max(a.size, b.size); ++k) {
    if (k < a.size) excess[cost.source_node(k)].add(a.values[k], a.values[k]);
    if (k < b.size) excess[cost.target_node(k)].add(-b.factor * b.values[k], 2 * b.values[k]);
  }
  double total = 0;
  cost.tree().for_each_upwards(excess.data(), [&](Index node, Index parent, double length) {
    const Excess below = excess[node];
    excess[parent].add(below.value, below.noise);
    const double flow = below.value * static_cast<double>(std::abs(below.value) > machine_epsilon * below.noise);
    total += length * std::abs(flow);
    visit(node, flow);
  });
  return total;
}

/// Turns flows on the edges into a plan. Each subtree hands its parent a list of atoms that still have mass, all on
/// the same side; where a list of sources meets a list of targets they are paired off.
class TreeMatching {
 public:
  /// `masses` holds what each source moves, and then what each target receives.
  TreeMatching(const TreeCost& cost, Index sources, Buffer<double> masses, const Buffer<double>& flows)
      : sources_(sources), left_(std::move(masses)), next_(left_.size(), -1), lists_(cost.tree().size()) {
    entries_.reserve(left_.size());
    for (std::int32_t atom = 0; atom < left_.size(); ++atom) {
      const Index node = atom < sources ? cost.source_node(atom) : cost.target_node(atom - sources);
      if (left_[atom] > 0) join(lists_[node], {atom, atom});
    }
    cost.tree().for_each_upwards([&](Index node, Index parent, double) {
      if (flows[node] != 0) join(lists_[parent], lists_[node]);
    });
  }

  /// The mass that rounding left without a partner.
  [[nodiscard]] double unmoved() const { return std::accumulate(left_.begin(), left_.end(), 0.0); }

  Flows entries() && { return std::move(entries_); }

 private:
  struct List {
    std::int32_t head = -1;
    std::int32_t tail = -1;
  };

  void join(List& kept, List added) {
    while (kept.head >= 0 && added.head >= 0 && (kept.head < sources_) != (added.head < sources_)) {
      const double mass = std::min(left_[kept.head], left_[added.head]);
      entries_.push_back(flow_at(std::min(kept.head, added.head), std::max(kept.head, added.head) - sources_, mass));
      for (List* list : {&kept, &added}) {
        left_[list->head] -= mass;
        if (left_[list->head] == 0) list->head = next_[list->head];
      }
    }
    if (added.head < 0) return;
    (kept.head < 0 ? kept.head : next_[kept.tail]) = added.head;
    kept.tail = added.tail;
  }

  Index sources_;
  Buffer<double> left_;
  Buffer<std::int32_t> next_;
  Buffer<List> lists_;
  Flows entries_;
};

}  // namespace ot::detail
