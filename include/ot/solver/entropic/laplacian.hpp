// An approximate Cholesky factor of a graph Laplacian plus a diagonal (Kyng and Sachdeva). Eliminating a node would
// join all its neighbours; a random tree on them with the same expected weights keeps the graph sparse.
#pragma once

#include <ot/core/random.hpp>

namespace ot::detail {

class LaplacianFactor {
 public:
  /// Nodes are eliminated in the order of their numbers.
  explicit LaplacianFactor(Index nodes) : ground_(nodes), heads_(nodes, -1), starts_(nodes + 1) {}

  /// Adds to the diagonal; a node of −1 stands for the ground itself, here and below.
  void ground(Index node, double weight) {
    if (node >= 0) ground_[node] += weight;
  }

  void connect(Index from, Index to, double weight) {
    if (from == to || !(weight > 1e-150)) return;
    const auto [early, late] = std::minmax(from, to);
    if (early < 0) return ground(late, weight);
    links_.push_back({weight, static_cast<std::int32_t>(late), heads_[early]});
    heads_[early] = static_cast<std::int32_t>(links_.size() - 1);
  }

  /// Call once, after all edges.
  void factor() {
    Random random(0);
    Buffer<Edge> star;
    IndexList place(ground_.size(), -1);
    for (Index node = 0; node < ground_.size(); ++node) {
      star.clear();
      for (Index link = heads_[node]; link >= 0; link = links_[link].next) {
        const Link edge = links_[link];
        if (place[edge.to] < 0) {
          place[edge.to] = star.size();
          star.push_back({edge.to, 0});
        }
        star[place[edge.to]].weight += edge.weight;
      }
      for (const Edge& edge : star) place[edge.to] = -1;
      eliminate(node, star, random);
      starts_[node + 1] = columns_.size();
    }
    links_ = {};
  }

  /// Replaces x by the solution of the approximate system.
  void solve(Eigen::VectorXd& x) const {
    for (Index node = 0; node < x.size(); ++node) {
      for (Index k = starts_[node]; k < starts_[node + 1]; ++k) x[columns_[k].to] += columns_[k].weight * x[node];
    }
    for (Index node = x.size() - 1; node >= 0; --node) {
      double value = x[node] * ground_[node];
      for (Index k = starts_[node]; k < starts_[node + 1]; ++k) value += columns_[k].weight * x[columns_[k].to];
      x[node] = value;
    }
  }

 private:
  struct Edge {
    Index to;
    double weight;
  };
  struct Link {
    double weight;
    std::int32_t to;
    std::int32_t next;
  };

  void eliminate(Index node, Buffer<Edge>& star, Random& random) {
    std::ranges::sort(star, std::greater{}, &Edge::weight);
    heavier_.resize(star.size());
    double total = 0;
    for (Index k = 0; k < star.size(); ++k) heavier_[k] = total += star[k].weight;
    const double pivot = total + ground_[node];
    const double inverse = pivot > 1e-150 ? 1 / pivot : 0;
    for (Index k = 0; k < star.size(); ++k) {
      const double share = star[k].weight * inverse;
      columns_.push_back({star[k].to, share});
      ground_[star[k].to] += share * ground_[node];
      if (k == 0) continue;
      const double level = random.uniform() * heavier_[k - 1];
      const Index partner = std::lower_bound(heavier_.begin(), heavier_.begin() + k - 1, level) - heavier_.begin();
      connect(star[k].to, star[partner].to, share * heavier_[k - 1]);
    }
    ground_[node] = inverse;
  }

  Buffer<double> ground_;       // Once a node is eliminated, the inverse of its pivot.
  Buffer<std::int32_t> heads_;  // Each edge is listed at its earlier end.
  Buffer<Link> links_;
  IndexList starts_;
  Buffer<Edge> columns_;
  Buffer<double> heavier_;
};

}  // namespace ot::detail
