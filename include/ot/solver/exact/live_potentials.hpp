// Keeps the potentials current from pivot to pivot. Nodes are numbered along an Euler tour of the tree, so a subtree is
// a range of numbers, and one SIMD pass over all nodes renumbers them and shifts the potentials of the subtree that
// moved.
#pragma once

#include <ot/core/scratch.hpp>
#include <ot/core/simd.hpp>
#include <ot/solver/exact/basis.hpp>

namespace ot::detail {

class LivePotentials {
 public:
  /// The basis must be freshly refreshed. Drifts are floats in the given unit, the size of the worst violation.
  void reset(const Basis& basis, double unit) {
    scale_ = 1 / unit;
    noise_ = 0;
    const Index padded = round_up(basis.nodes(), width) + width;
    lengths_.assign(basis.nodes(), 2);
    stem_entries_.resize(basis.nodes() + 1);
    entries_.reserve(padded);
    drifts_.reserve(padded);
    nodes_ = basis.nodes();
    std::fill_n(entries_.data(), padded, 0);
    std::fill_n(drifts_.data(), padded, 0.0F);
    // A child's part of the tour starts where its parent's had got to when the child was added.
    for (Index k = basis.nodes() - 1; k > 0; --k) {
      const Node node = basis.order()[k];
      entries_[node] = lengths_[basis.parent(node)] - 1;
      lengths_[basis.parent(node)] += lengths_[node];
    }
    for (const Node node : basis.order()) entries_[node] += entries_[basis.parent(node)];
  }

  /// Rows and columns alternate along the tour, so this tells the sides apart.
  [[nodiscard]] bool is_even(Node node) const { return entries_[node] % 2 == 0; }

  /// How far an even node's potential has risen since the reset, or an odd node's has fallen.
  [[nodiscard]] const float* drifts() const { return drifts_.data(); }

  /// A violation in the unit of the drifts.
  [[nodiscard]] float scaled(double excess) const { return static_cast<float>(std::max(excess * scale_, -1e30)); }

  /// Scaled violations up to this may be rounding errors of the drifts.
  [[nodiscard]] float noise() const { return noise_; }

  /// Basis::pivot, with the drifts kept current. Returns the gain.
  double pivot(Basis& basis, Arc& arc) {
    const Pivot pivot = basis.pivot(arc);
    if (pivot) follow(basis, pivot, scaled(pivot.gain));
    noise_ = std::max(noise_, 1e-6F * scaled(pivot.gain));
    return pivot.gain;
  }

 private:
  static constexpr Index width = simd::lanes<float>;

  void follow(const Basis& basis, const Pivot& pivot, float gain) {
    const Node root = pivot.stem.front();
    const Node first = entries_[pivot.stem.back()];
    const Node length = lengths_[pivot.stem.back()];
    const Node turn = entries_[root];
    const Node anchor = entries_[basis.parent(root)];
    const bool backward = anchor < first;
    const Node new_first = anchor + 1 - (backward ? 0 : length);
    // The subtree's part of the tour is rotated to start at its new root, and changes places with what lies between it
    // and its new parent. An edge of the stem is now entered where it used to be left.
    Node* stem_entry = stem_entries_.data();
    *stem_entry = new_first;
    Node below = 0;
    for (const Node node : pivot.stem) {
      *++stem_entry = entries_[node] + lengths_[node] - 1 + new_first - turn;
      below = std::exchange(lengths_[node], length - below);
    }
    for (const Node node : pivot.losing) lengths_[node] -= length;
    for (const Node node : pivot.gaining) lengths_[node] += length;

    using Words = simd::Pack<std::uint32_t>;
    const auto all = [](Node value) { return simd::broadcast(static_cast<std::uint32_t>(value)); };
    const Words after_turn = all(new_first - turn);
    const Words before_turn = all(new_first - turn + length - 2);
    const Words between_first = all(backward ? anchor + 1 : first + length);
    const Words between_length = all(backward ? first - anchor - 1 : anchor + 1 - first - length);
    const Words between_shift = all(backward ? length : -length);
    const simd::Floats shift = simd::broadcast(is_even(root) ? -gain : gain);
    Node* entries = entries_.data();
    float* drifts = drifts_.data();
    for (Index k = 0, nodes = nodes_; k < nodes; k += width) {
      const auto entry = std::bit_cast<Words>(simd::load(entries + k));
      const simd::Floats drift = simd::load(drifts + k);
      const auto inside = entry - all(first) < all(length);
      const Words if_inside = entry + (entry > all(turn) ? after_turn : before_turn);
      const Words if_outside = entry - between_first < between_length ? entry + between_shift : entry;
      simd::store(entries + k, std::bit_cast<simd::Pack<Node>>(inside ? if_inside : if_outside));
      simd::store(drifts + k, inside ? drift + shift : drift);
    }
    stem_entry = stem_entries_.data();
    for (const Node node : pivot.stem) entries_[node] = *stem_entry++;
  }

  double scale_ = 1;
  float noise_ = 0;
  Index nodes_ = 0;
  Scratch<Node> entries_;  // Where the tour enters each node.
  Buffer<Node> lengths_;   // Twice the size of each subtree.
  Scratch<float> drifts_;
  Buffer<Node> stem_entries_;
};

}  // namespace ot::detail
