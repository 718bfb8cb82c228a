// Pivots a batch of arcs on a contracted copy of a large basis. Only the arcs' ends and the forks between them are
// kept; the chain of edges between two such joints always carries a change of flow as a whole, and acts as one edge
// with a limit in each direction. Cycles get many times shorter, and the basis is touched once for the whole batch.
#pragma once

#include <ot/solver/exact/basis.hpp>

namespace ot::detail {

class Skeleton {
 public:
  /// As Basis::pivot on each arc in turn, except that the arcs which leave fill the freed places in any order.
  /// Returns the number of pivots.
  Index pivot(Basis& basis, const Buffer<Arc*>& arcs) {
    contract(basis, arcs);
    Index pivots = 0;
    for (Node a = 0; a < arcs.size(); ++a) pivots += try_arc(*arcs[a], a) ? 1 : 0;
    expand(basis, arcs);
    return pivots;
  }

 private:
  static constexpr Node off_skeleton = -1;
  static constexpr Node in_chain = -2;

  /// An edge of the basis, as it was.
  struct Link {
    Quanta flow;
    double cost;
    Node node;
    Node parent;
  };

  /// Flow runs from even nodes to odd ones; the root is even.
  struct Joint {
    Node node = 0;
    bool even = true;
    bool cut = false;       ///< Whether its chain has left the tree,
    bool reversed = false;  ///< or now hangs the other way.
    Range chain{};          ///< Its links, from the joint upward.
    Quanta room = 0;        ///< How much could go up the chain at first,
    Quanta pushed = 0;      ///< and how much has.
  };

  /// The edge above a joint: a chain, or an arc that has entered.
  struct Bone {
    Quanta room_up = unlimited_flow;
    Quanta room_down = unlimited_flow;
    Node origin = 0;  ///< The joint that owns the chain, or the complement of the arc's number.
    bool reversed = false;
  };

  /// The cost of sending a unit up an edge, and the size of the terms whose rounding is in it.
  struct Slope {
    double cost = 0;
    double doubt = 0;
  };

  void contract(const Basis& basis, const Buffer<Arc*>& arcs) {
    if (joint_of_.size() != basis.nodes()) joint_of_.assign(basis.nodes(), off_skeleton);
    links_.clear();
    joints_.clear();
    trails_.clear();
    const auto make_joint = [&](Node node) {
      if (joint_of_[node] >= 0) return;
      joint_of_[node] = static_cast<Node>(joints_.size());
      joints_.push_back({.node = node});
    };
    make_joint(basis.order()[0]);
    for (const Arc* arc : arcs) {
      for (const Node end : {arc->from, arc->to}) {
        const Index first = links_.size();
        Node node = end;
        for (; joint_of_[node] == off_skeleton; node = basis.parent(node)) {
          joint_of_[node] = in_chain;
          links_.push_back({basis.flow(node), basis.cost(node), node, basis.parent(node)});
        }
        make_joint(node);
        make_joint(end);
        trails_.push_back({first, links_.size()});
      }
    }
    parents_.assign(joints_.size(), 0);
    bones_.resize(joints_.size());
    slopes_.resize(joints_.size());
    tracer_.resize(joints_.size());
    // Each trail ends on an earlier one, so going down it meets every joint after its parent.
    for (const Range trail : trails_) {
      for (Index k = trail.end - 1, top = trail.end; k >= trail.begin; --k) {
        const Node joint = joint_of_[links_[k].node];
        if (joint >= 0) make_bone(joint, {k, std::exchange(top, k)});
      }
    }
  }

  void make_bone(Node number, Range chain) {
    Joint& joint = joints_[number];
    parents_[number] = joint_of_[links_[chain.end - 1].parent];
    joint.even = joints_[parents_[number]].even == (chain.size() % 2 == 0);
    joint.chain = chain;
    // The first link and every second one after it point the joint's way.
    Quanta with = unlimited_flow;
    Quanta against = unlimited_flow;
    Slope slope;
    for (Index k = chain.begin; k < chain.end; k += 2) {
      with = std::min(with, links_[k].flow);
      const bool paired = k + 1 < chain.end;
      if (paired) against = std::min(against, links_[k + 1].flow);
      slope.cost += links_[k].cost - (paired ? links_[k + 1].cost : 0);
      slope.doubt += std::abs(slope.cost) + std::abs(links_[k].cost);
    }
    bones_[number] = {joint.even ? against : with, joint.even ? with : against, number, false};
    slopes_[number] = {joint.even ? slope.cost : -slope.cost, slope.doubt};
    joint.room = bones_[number].room_up;
  }

  /// Flow goes along the arc to its odd end, up to the apex, and down to its even end.
  bool try_arc(const Arc& arc, Node number) {
    BothSides<Node> ends{joint_of_[arc.from], joint_of_[arc.to]};
    if (joints_[ends[0]].even) std::swap(ends[0], ends[1]);
    const Cycle cycle = tracer_.trace(parents_.data(), ends);
    const auto& [up, down] = cycle;
    double reduced = arc.cost;
    double doubt = std::abs(arc.cost);
    for (const Node joint : up) doubt += std::abs(reduced += slopes_[joint].cost) + slopes_[joint].doubt;
    for (const Node joint : down) doubt += std::abs(reduced -= slopes_[joint].cost) + slopes_[joint].doubt;
    if (!(reduced < -machine_epsilon * doubt)) return false;

    Quanta moved = unlimited_flow;
    std::span<const Node> stem;
    for (const std::span<const Node> path : cycle) {
      const auto room = path.data() == up.data() ? &Bone::room_up : &Bone::room_down;
      for (std::size_t k = 0; k < path.size(); ++k) {
        if (bones_[path[k]].*room >= moved) continue;
        moved = bones_[path[k]].*room;
        stem = path.first(k + 1);
      }
    }
    for (const std::span<const Node> path : cycle) {
      const Quanta upward = path.data() == up.data() ? moved : -moved;
      for (const Node joint : path) {
        bones_[joint].room_up -= upward;
        bones_[joint].room_down += upward;
      }
    }
    // The arc enters as an edge above its odd end if the stem starts there, and the stem turns over.
    const bool from_odd = stem.data() == up.data();
    Node parent = ends[from_odd ? 1 : 0];
    Bone bone{from_odd ? moved : unlimited_flow, from_odd ? unlimited_flow : moved, ~number, false};
    Slope slope{from_odd ? -arc.cost : arc.cost, std::abs(arc.cost)};
    for (const Node joint : stem) {
      parents_[joint] = std::exchange(parent, joint);
      const Bone old = std::exchange(bones_[joint], bone);
      bone = {old.room_down, old.room_up, old.origin, !old.reversed};
      slope = std::exchange(slopes_[joint], slope);
      slope.cost = -slope.cost;
    }
    if (bone.origin >= 0) record(bone).cut = true;
    return true;
  }

  Joint& record(const Bone& bone) {
    Joint& joint = joints_[bone.origin];
    joint.reversed = bone.reversed;
    joint.pushed = joint.room - (bone.reversed ? bone.room_down : bone.room_up);
    return joint;
  }

  void expand(Basis& basis, const Buffer<Arc*>& arcs) {
    freed_.clear();
    for (Node number = 1; number < joints_.size(); ++number) {
      const Bone& bone = bones_[number];
      if (bone.origin >= 0) {
        record(bone);
        continue;
      }
      Arc* arc = freed_.emplace_back(arcs[~bone.origin]);
      basis.hang(joints_[number].node, joints_[parents_[number]].node, arc->cost,
                 std::min(bone.room_up, bone.room_down));
    }
    for (const Joint& joint : joints_) {
      if (joint.pushed != 0 || joint.reversed || joint.cut) expand_chain(basis, joint);
    }
    for (const Link& link : links_) joint_of_[link.node] = off_skeleton;
    joint_of_[joints_[0].node] = off_skeleton;
  }

  /// A chain that has left is cut at the link that ran dry, and the part below hangs from its lower joint.
  void expand_chain(Basis& basis, const Joint& joint) {
    Quanta change = joint.even ? joint.pushed : -joint.pushed;
    bool before_cut = joint.cut;
    for (Index k = joint.chain.begin; k < joint.chain.end; ++k, change = -change) {
      const Link& link = links_[k];
      const Quanta flow = link.flow + change;
      if (before_cut && flow == 0) {
        before_cut = false;
        *freed_.back() = {link.node, link.parent, link.cost};
        freed_.pop_back();
      } else if (joint.cut ? before_cut : joint.reversed) {
        basis.hang(link.parent, link.node, link.cost, flow);
      } else {
        basis.hang(link.node, link.parent, link.cost, flow);
      }
    }
  }

  Buffer<Node> joint_of_;  // By node of the basis.
  Buffer<Link> links_;
  Buffer<Range> trails_;  // The links that each end of an arc added.
  Buffer<Joint> joints_;
  Buffer<Node> parents_;
  Buffer<Bone> bones_;
  Buffer<Slope> slopes_;
  CycleTracer tracer_;
  Buffer<Arc*> freed_;
};

}  // namespace ot::detail
