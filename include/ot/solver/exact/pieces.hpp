// Cuts the basis into connected pieces and optimises each alone. An arc with both ends in one piece has its whole cycle
// there, so pieces run in parallel and in cache; they take most of the pivots, and all with short cycles.
#pragma once

#include <ot/core/group.hpp>
#include <ot/core/scratch.hpp>
#include <ot/solver/exact/rounds.hpp>

namespace ot::detail {

/// The piece of each node. Every piece but that of the root has at least `size` nodes. Returns their number.
inline Index cut_into_pieces(const Basis& basis, Index size, Buffer<Node>& piece_of) {
  Buffer<Node> below(basis.nodes(), 1);
  for (Index k = basis.nodes() - 1; k > 0; --k) {
    const Node node = basis.order()[k];
    below[basis.parent(node)] += below[node] < size ? below[node] : 0;
  }
  Node pieces = 0;
  piece_of.resize(basis.nodes());
  for (const Node node : basis.order()) {
    piece_of[node] = pieces == 0 || below[node] >= size ? pieces++ : piece_of[basis.parent(node)];
  }
  return pieces;
}

inline void optimise_pieces(Basis& basis, Arcs& pool, Index size) {
  basis.refresh_potentials();
  Buffer<Node> piece_of;
  const Index pieces = cut_into_pieces(basis, size, piece_of);
  Buffer<Node> members;
  IndexList member_starts;
  group_by(basis.order(), pieces, [&](Node node) { return piece_of[node]; }, members, member_starts);
  Buffer<Node> local(basis.nodes());
  for (Index k = 0; k < members.size(); ++k) {
    local[members[k]] = static_cast<Node>(k - member_starts[piece_of[members[k]]]);
  }
  Buffer<std::uint32_t> inner;
  inner.reserve(pool.size());
  for (std::uint32_t a = 0; a < pool.size(); ++a) {
    if (piece_of[pool[a].from] == piece_of[pool[a].to]) inner.push_back(a);
  }
  Buffer<std::uint32_t> slots;
  IndexList slot_starts;
  group_by(inner, pieces, [&](std::uint32_t a) { return piece_of[pool[a].from]; }, slots, slot_starts);

  struct Worker {
    Basis basis;
    Arcs arcs;
    Rounds rounds;
  };
  PerWorker<Worker> workers(worker_count());
  parallel_for(pieces, 200.0 * static_cast<double>(basis.nodes()), [&](Index p, Index worker) {
    auto& [piece, arcs, rounds] = workers[worker];
    const Node* node_of = &members[member_starts[p]];
    const std::span nodes(node_of, members.data() + member_starts[p + 1]);
    piece.assign_piece(basis, nodes, local);
    arcs.clear();
    for (Index k = slot_starts[p]; k < slot_starts[p + 1]; ++k) {
      const Arc& arc = pool[slots[k]];
      arcs.push_back({local[arc.from], local[arc.to], arc.cost});
    }
    rounds.run(piece, arcs, piece.nodes() / 100, {});
    basis.restore_piece(piece, nodes);
    for (Index k = 0; k < arcs.size(); ++k) {
      pool[slots[slot_starts[p] + k]] = {node_of[arcs[k].from], node_of[arcs[k].to], arcs[k].cost};
    }
  });
}

}  // namespace ot::detail
