// Random trees over points. Each node stands at the mean of the points below it and each edge has its Euclidean
// length, so the path between two points is never shorter than the straight line.
#pragma once

#include <ot/core/options.hpp>
#include <ot/core/random.hpp>
#include <ot/core/shared_matrix.hpp>
#include <ot/core/simd.hpp>
#include <ot/cost/tree.hpp>

namespace ot {
namespace detail {

/// The points of one node, stored one after another.
struct Cell {
  const double* points;
  Index size;
  Index dimension;

  [[nodiscard]] const double* point(Index i) const { return points + i * dimension; }
};

inline double squared_distance(const double* x, const double* y, Index dimension) {
  simd::Doubles sums{};
  for (Index k = 0; k < dimension; k += simd::lanes<double>) {
    const auto difference = simd::load_first(x + k, dimension - k, 0.0) - simd::load_first(y + k, dimension - k, 0.0);
    sums += difference * difference;
  }
  return simd::sum(sums);
}

/// Gives each distinct point a label of its own, and returns their number.
inline Index label_distinct(const Cell& cell, IndexList& labels) {
  const auto before = [&](Index i, Index j) {
    return std::lexicographical_compare(cell.point(i), cell.point(i + 1), cell.point(j), cell.point(j + 1));
  };
  IndexList order = all_indices(cell.size);
  std::ranges::sort(order, before);
  for (Index k = 1; k < cell.size; ++k) labels[order[k]] = labels[order[k - 1]] + before(order[k - 1], order[k]);
  return labels[order.back()] + 1;
}

}  // namespace detail

/// Splits a node by farthest-point clustering from a random start (Le, Yamada, Fukumizu and Cuturi, 2019).
struct ClusterTree {
  Count branches = 4;
  /// The points of a node at this depth all become its children.
  Count depth = 32;

  Index split(const detail::Cell& cell, detail::IndexList& labels, detail::Random& random) const {
    const Index most = branches.at_least(2, "ClusterTree: branches");
    detail::Buffer<double> nearest(cell.size, infinity);
    Index centre = random.below(cell.size);
    Index parts = 0;
    for (; parts < most && nearest[centre] > 0; ++parts) {
      for (Index i = 0; i < cell.size; ++i) {
        const double distance = detail::squared_distance(cell.point(i), cell.point(centre), cell.dimension);
        labels[i] += static_cast<Index>(distance < nearest[i]) * (parts - labels[i]);
        nearest[i] = std::min(nearest[i], distance);
      }
      centre = std::ranges::max_element(nearest) - nearest.begin();
    }
    return parts;
  }
};

/// Splits the bounding box of a node at a random point, across its long sides (eight at most). For low dimensions.
struct Quadtree {
  /// The points of a node at this depth all become its children.
  Count depth = 64;

  static Index split(const detail::Cell& cell, detail::IndexList& labels, detail::Random& random) {
    detail::Buffer<double> low(cell.dimension, infinity);
    detail::Buffer<double> high(cell.dimension, -infinity);
    double longest = 0;
    for (Index i = 0; i < cell.size; ++i) {
      for (Index k = 0; k < cell.dimension; ++k) {
        low[k] = std::min(low[k], cell.point(i)[k]);
        high[k] = std::max(high[k], cell.point(i)[k]);
      }
    }
    for (Index k = 0; k < cell.dimension; ++k) longest = std::max(longest, high[k] - low[k]);
    Index parts = 1;
    for (const Index k : random.sample(cell.dimension, cell.dimension)) {
      if (high[k] - low[k] <= longest / 2 || parts >= std::min<Index>(256, cell.size)) continue;
      const double cut = low[k] + random.uniform() * (high[k] - low[k]);
      for (Index i = 0; i < cell.size; ++i) labels[i] += parts * static_cast<Index>(cell.point(i)[k] > cut);
      parts *= 2;
    }
    return parts;
  }
};

template <class B>
concept TreeBuilder = std::same_as<B, ClusterTree> || std::same_as<B, Quadtree>;

struct PointTree {
  Tree tree;
  Eigen::VectorXi nodes;  ///< The leaf of each point. Equal points share one.
};

namespace detail {

template <TreeBuilder B>
class TreeGrowth {
 public:
  template <DenseExpression X>
  TreeGrowth(const X& points, const B& builder, Random random)
      : builder_(builder),
        deepest_(builder.depth.at_least(0, "the tree builder's depth")),
        random_(random),
        dimension_(points.cols()),
        leaves_(points.rows()) {
    points_[0] = points.derived().matrix().template cast<double>();
    points_[1].resize(points.rows(), dimension_);
    origins_ = {all_indices(points.rows()), IndexList(points.rows())};
    grow({0, points.rows()});
  }

  PointTree result() && {
    return {Tree(Eigen::VectorXi::Map(parents_.data(), parents_.size()),
                 Eigen::VectorXd::Map(lengths_.data(), lengths_.size())),
            std::move(leaves_)};
  }

 private:
  /// A node to be made. Its points lie in the copy that the parity of its depth picks.
  struct Pending {
    Range members;
    Index depth;
    int parent;
  };

  void grow(Range all) {
    for (pending_.push_back({all, 0, -1}); !pending_.empty();) {
      const Pending next = pending_.back();
      pending_.pop_back();
      const auto side = static_cast<std::size_t>(next.depth % 2);
      const Cell cell{&points_[side](next.members.begin, 0), next.members.size(), dimension_};
      const int node = add_node(cell, next);
      labels_.assign(cell.size, 0);
      Index parts = 1;
      if (cell.size > 1 && next.depth <= deepest_) {
        parts = next.depth < deepest_ ? builder_.split(cell, labels_, random_) : label_distinct(cell, labels_);
      }
      if (parts > 1) {
        deal(cell, next, parts, node);
      } else {
        for (Index i = next.members.begin; i < next.members.end; ++i) leaves_[origins_[side][i]] = node;
      }
    }
  }

  /// The tree is grown depth first, so only the positions along the current path are kept.
  int add_node(const Cell& cell, const Pending& pending) {
    path_.resize((pending.depth + 1) * dimension_);
    double* mean = &path_[pending.depth * dimension_];
    const double* first = cell.point(0);
    std::fill_n(mean, dimension_, 0.0);
    for (Index i = 1; i < cell.size; ++i) {
      for (Index k = 0; k < dimension_; ++k) mean[k] += cell.point(i)[k] - first[k];
    }
    for (Index k = 0; k < dimension_; ++k) mean[k] = first[k] + mean[k] / static_cast<double>(cell.size);
    parents_.push_back(pending.parent);
    lengths_.push_back(pending.depth == 0 ? 0 : std::sqrt(squared_distance(mean, mean - dimension_, dimension_)));
    return static_cast<int>(parents_.size() - 1);
  }

  /// Moves the points to the other copy, part by part.
  void deal(const Cell& cell, const Pending& pending, Index parts, int node) {
    const auto side = static_cast<std::size_t>(pending.depth % 2);
    cursors_.assign(parts, 0);
    for (const Index label : labels_) ++cursors_[label];
    Index start = pending.members.begin;
    for (Index& cursor : cursors_) {
      if (cursor > 0) pending_.push_back({{start, start + cursor}, pending.depth + 1, node});
      start += std::exchange(cursor, start);
    }
    for (Index i = 0; i < cell.size; ++i) {
      const Index to = cursors_[labels_[i]]++;
      std::copy_n(cell.point(i), dimension_, &points_[1 - side](to, 0));
      origins_[1 - side][to] = origins_[side][pending.members.begin + i];
    }
  }

  B builder_;
  Index deepest_;
  Random random_;
  Index dimension_;
  std::array<RowMatrix<double>, 2> points_;
  std::array<IndexList, 2> origins_;
  Buffer<Pending> pending_;
  IndexList labels_;
  IndexList cursors_;
  Buffer<double> path_;
  Buffer<int> parents_;
  Buffer<double> lengths_;
  Eigen::VectorXi leaves_;
};

template <DenseExpression X>
void require_tree_points(const X& points) {
  require(points.size() > 0, "build_tree: points is empty: give one point per row");
  require_finite("build_tree: points", points);
  const double extent = (points.colwise().maxCoeff() - points.colwise().minCoeff()).maxCoeff();
  require(extent == 0 || (extent > 1e-140 && extent < 1e140), "the points lie up to ", extent,
          " apart, so their distances leave the range of a double: rescale the coordinates");
}

}  // namespace detail

/// A random tree with the rows of `points` at its leaves.
template <DenseExpression X, TreeBuilder B = ClusterTree>
[[nodiscard]] PointTree build_tree(const X& points, const B& builder = {}, Seed seed = {}) {
  const auto wide = view(points.derived().template cast<double>());
  detail::require_tree_points(wide.map());
  return detail::TreeGrowth<B>(wide.map(), builder, detail::Random(seed.value)).result();
}

}  // namespace ot
