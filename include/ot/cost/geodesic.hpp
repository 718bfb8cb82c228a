// The lengths of the shortest paths in a graph, or along the nearest-neighbour graph of a cloud. Both are computed
// once, on construction, and are then a DenseCost.
#pragma once

#include <Eigen/SparseCore>
#include <numeric>
#include <ot/core/group.hpp>
#include <ot/cost/dense_cost.hpp>
#include <ot/cost/metrics.hpp>
#include <queue>

namespace ot {

struct PathOptions {
  /// If false, an edge that is stored in one direction can be taken in both.
  bool directed = false;
  /// Counts edges, whatever their lengths.
  bool hops = false;
  /// The cost between nodes that no path joins: by default that of the longest path there is. It may be infinite.
  Number unreachable{};
};

namespace detail {

class PathFinder {
 public:
  PathFinder(Index nodes, Pairs edges, const PathOptions& options) : nodes_(nodes) {
    for (Index k = 0, given = edges.size(); k < given; ++k) {
      if (options.hops) edges[k].cost = 1;
      even_ = even_ && edges[k].cost == edges[0].cost;
      if (!options.directed) edges.push_back(pair_at(edges[k].col, edges[k].row, edges[k].cost));
    }
    std::ranges::sort(edges, {}, [](const Pair& edge) { return std::tuple(edge.row, edge.col, edge.cost); });
    const auto ends = [](const Pair& edge) { return std::pair(edge.row, edge.col); };
    edges.erase(std::ranges::unique(edges, {}, ends).begin(), edges.end());
    group_by(edges, nodes, [](const Pair& edge) { return edge.row; }, edges_, starts_);
  }

  [[nodiscard]] RowMatrix<double> all_distances() const {
    RowMatrix<double> distances(nodes_, nodes_);
    parallel_ranges(nodes_, 16, static_cast<double>(nodes_ + edges_.size()), [&](Range sources) {
      for (Index source = sources.begin; source < sources.end; ++source) {
        distances.row(source).setConstant(infinity);
        distances(source, source) = 0;
        even_ ? breadth_first(source, &distances(source, 0)) : dijkstra(source, &distances(source, 0));
      }
    });
    return distances;
  }

 private:
  [[nodiscard]] std::span<const Pair> edges_from(Index node) const {
    return {edges_.data() + starts_[node], edges_.data() + starts_[node + 1]};
  }

  void breadth_first(Index source, double* distances) const {
    IndexList reached(nodes_, source);
    for (Index next = 0, count = 1; next < count && count < nodes_; ++next) {
      for (const Pair& edge : edges_from(reached[next])) {
        if (distances[edge.col] < infinity) continue;
        distances[edge.col] = distances[edge.row] + edge.cost;
        reached[count++] = edge.col;
      }
    }
  }

  void dijkstra(Index source, double* distances) const {
    using Entry = std::pair<double, Index>;
    const auto is_farther = [](const Entry& p, const Entry& q) { return p.first > q.first; };
    std::priority_queue<Entry, std::vector<Entry>, decltype(is_farther)> frontier;
    for (frontier.emplace(0, source); !frontier.empty();) {
      const auto [distance, node] = frontier.top();
      frontier.pop();
      if (distance > distances[node]) continue;
      for (const Pair& edge : edges_from(node)) {
        if (distance + edge.cost >= distances[edge.col]) continue;
        frontier.emplace(distances[edge.col] = distance + edge.cost, edge.col);
      }
    }
  }

  Index nodes_;
  bool even_ = true;  // Whether all edges have the same length.
  Pairs edges_;
  IndexList starts_;
};

inline void require_graph_size(std::string_view owner, Index nodes) {
  require(nodes > 0, owner, " is empty: a graph needs at least one node");
  require_fits(owner, nodes, nodes, sizeof(double), "use a subsample of the nodes");
}

inline RowMatrix<double> path_lengths(Index nodes, Pairs edges, const PathOptions& options) {
  const double given = options.unreachable.non_negative("unreachable");
  RowMatrix<double> distances = PathFinder(nodes, std::move(edges), options).all_distances();
  double longest = 0;
  for (Index i = 0; i < nodes; ++i) {
    for (Index k = 0; k < nodes; ++k) {
      // A path that is summed from its other end may round differently.
      if (!options.directed && k < i) distances(i, k) = distances(k, i);
      if (distances(i, k) < infinity) longest = std::max(longest, distances(i, k));
    }
  }
  std::replace(distances.data(), distances.data() + distances.size(), infinity,
               options.unreachable.is_set() ? given : longest);
  return distances;
}

template <class S>
RowMatrix<double> graph_distances(const S& adjacency, const PathOptions& options) {
  require(adjacency.rows() == adjacency.cols(), "ShortestPath: adjacency has shape ", adjacency.rows(), " x ",
          adjacency.cols(), ": it must be square");
  require_graph_size("ShortestPath", adjacency.rows());
  Pairs edges;
  for (Index outer = 0; outer < adjacency.outerSize(); ++outer) {
    for (Eigen::InnerIterator<S> entry(adjacency, outer); entry; ++entry) {
      const auto length = static_cast<double>(entry.value());
      require(length >= 0, "ShortestPath: adjacency(", entry.row(), ", ", entry.col(), ") is ", length,
              ": the length of an edge must be a number that is not negative");
      const bool absent = length == infinity || (DenseExpression<S> && length == 0);
      if (!absent) edges.push_back(pair_at(entry.row(), entry.col(), length));
    }
  }
  return path_lengths(adjacency.rows(), std::move(edges), options);
}

/// Edges from each point to its `count` nearest others; of equally near ones, the first.
inline Pairs neighbour_edges(const Points& points, Index count) {
  const PointCost<Euclidean> cost = bind_metric(Euclidean{}, points, points);
  Pairs edges(points.size() * count);
  parallel_ranges(points.size(), 32, static_cast<double>(points.size()), [&](Range rows) {
    Buffer<double> distances(points.size());
    IndexList order(points.size());
    for (Index i = rows.begin; i < rows.end; ++i) {
      cost.tile({i, i + 1}, {0, points.size()}, distances.data(), points.size());
      distances[i] = infinity;
      std::iota(order.begin(), order.end(), 0);
      std::ranges::partial_sort(order, order.begin() + count, {}, [&](Index k) { return std::pair(distances[k], k); });
      for (Index k = 0; k < count; ++k) edges[i * count + k] = pair_at(i, order[k], distances[order[k]]);
    }
  });
  return edges;
}

inline RowMatrix<double> cloud_geodesics(RowMatrix<double> points, Count neighbours, const PathOptions& options) {
  const Index nodes = points.rows();
  require_graph_size("KnnGeodesic", nodes);
  require_finite("KnnGeodesic: points", points);
  const Index count = std::min(neighbours.at_least(1, "KnnGeodesic: neighbours", 10), nodes - 1);
  return path_lengths(nodes, neighbour_edges(Points(std::move(points)), count), options);
}

}  // namespace detail

/// Entry (i, k) of the adjacency matrix is the length of an edge. In a dense matrix 0 means that there is none.
class ShortestPath : public DenseCost<double> {
 public:
  template <class S>
  explicit ShortestPath(const Eigen::EigenBase<S>& adjacency, const PathOptions& options = {})
      : DenseCost(detail::graph_distances(adjacency.derived().eval(), options)) {}
};

/// Paths along the edges that join each point, one per row, to its nearest neighbours: by default 10.
class KnnGeodesic : public DenseCost<double> {
 public:
  template <DenseExpression X>
  explicit KnnGeodesic(const X& points, Count neighbours = {}, const PathOptions& options = {})
      : DenseCost(detail::cloud_geodesics(points.derived().matrix().template cast<double>(), neighbours, options)) {}
};

}  // namespace ot
