// One locality-sensitive hash of two clouds: random hyperplanes halve them again and again, down to small buckets.
// A matched tree cuts both clouds at the same share of their mass, dividing one point where needed. Each bucket then
// holds the same share of both, so the pairs within its buckets can carry a coupling.
#pragma once

#include <ot/core/random.hpp>
#include <ot/core/simd_vector.hpp>
#include <ot/cost/points.hpp>
#include <span>

namespace ot::detail {

class HashTree {
 public:
  struct Member {
    Index row = 0;
    Range cols;  ///< The targets in its bucket, as a range of cols().
  };

  /// The masses must be positive. Buckets hold about `bucket` points of each cloud.
  HashTree(const Points& x, const Points& y, const Eigen::VectorXd& a, const Eigen::VectorXd& b, Index bucket,
           bool matched, Random random)
      : x_(&x), y_(&y), bucket_(bucket), matched_(matched), random_(random), steps_(x.dimension(), 3) {
    Buffer<Item> sources = items(a);
    Buffer<Item> targets = items(b);
    split(sources, targets);
  }

  /// A divided source appears more than once.
  [[nodiscard]] const Buffer<Member>& members() const { return members_; }
  [[nodiscard]] const IndexList& cols() const { return cols_; }

 private:
  struct Item {
    double key = 0;
    double mass = 0;
    Index index = 0;

    bool operator<(const Item& other) const { return key < other.key; }
  };
  using Cell = std::span<Item>;

  static Buffer<Item> items(const Eigen::VectorXd& masses) {
    Buffer<Item> list(masses.size());
    for (Index i = 0; i < list.size(); ++i) list[i] = {0, masses[i], i};
    return list;
  }

  static double mass_of(Cell cell) {
    double total = 0;
    for (const Item& item : cell) total += item.mass;
    return total;
  }

  /// Moves to its sorted place the item within which the running mass reaches `mass`, of which it keeps the rest.
  static std::size_t select(Cell cell, double& mass) {
    std::size_t first = 0;
    while (cell.size() > 1) {
      const std::size_t half = cell.size() / 2;
      std::nth_element(cell.begin(), cell.begin() + std::ssize(cell) / 2, cell.end());
      const double lower = mass_of(cell.first(half));
      if (lower >= mass) {
        cell = cell.first(half);
      } else {
        mass -= lower;
        first += half;
        cell = cell.subspan(half);
      }
    }
    return first;
  }

  /// One step of the power method on a few random differences leans the hyperplane across the cell's long side.
  void project(Cell sources, Cell targets) {
    const auto draw = [&](Index column, bool source) {
      const Cell cell = source ? sources : targets;
      const auto pick = [&] { return cell[random_.bits() % cell.size()].index; };
      const RowMatrix<double>& points = (source ? x_ : y_)->matrix();
      steps_.col(column) = points.row(pick());
      steps_.col(column) -= points.row(pick());
    };
    const Index dimension = steps_.rows();
    draw(0, sources.size() > targets.size());
    steps_.col(0).stableNormalize();
    steps_.col(2).setZero();
    for (Index sample = 0; sample < 8; ++sample) {
      draw(1, sample % 2 == 0);
      steps_.col(2) += simd::dot(&steps_(0, 0), &steps_(0, 1), dimension) * steps_.col(1);
    }
    for (Item& item : sources) item.key = simd::dot(x_->point(item.index), &steps_(0, 2), dimension);
    for (Item& item : targets) item.key = simd::dot(y_->point(item.index), &steps_(0, 2), dimension);
  }

  void split(Cell sources, Cell targets) {
    const Index n = std::ssize(sources);
    const Index m = std::ssize(targets);
    if (n == 0 || m == 0) return;
    // Halving leaves buckets between one half and the whole of the limit.
    if (n == 1 || m == 1 || 3 * n * m <= 2 * bucket_ * (n + m)) return keep(sources, targets);
    project(sources, targets);
    const Cell larger = n >= m ? sources : targets;
    const Cell smaller = n >= m ? targets : sources;
    const auto descend = [&](Cell first, Cell second) { n >= m ? split(first, second) : split(second, first); };
    const std::size_t half = larger.size() / 2;
    std::nth_element(larger.begin(), larger.begin() + std::ssize(larger) / 2, larger.end());
    if (!matched_) {
      const auto cut =
          std::partition(smaller.begin(), smaller.end(), [&](const Item& item) { return item < larger[half]; });
      descend(larger.first(half), {smaller.begin(), cut});
      return descend(larger.subspan(half), {cut, smaller.end()});
    }
    double share = mass_of(larger.first(half)) / mass_of(larger) * mass_of(smaller);
    const std::size_t cut = select(smaller, share);
    Item divided = smaller[cut];
    smaller[cut].mass = std::clamp(share, divided.mass * machine_epsilon, divided.mass * (1 - machine_epsilon));
    divided.mass -= smaller[cut].mass;
    descend(larger.first(half), smaller.first(cut + 1));
    smaller[cut] = divided;
    descend(larger.subspan(half), smaller.subspan(cut));
  }

  void keep(Cell sources, Cell targets) {
    const Range range{cols_.size(), cols_.size() + std::ssize(targets)};
    for (const Item& item : targets) cols_.push_back(item.index);
    for (const Item& item : sources) members_.push_back({item.index, range});
  }

  const Points* x_;
  const Points* y_;
  Index bucket_;
  bool matched_;
  Random random_;
  Eigen::MatrixXd steps_;  // The start of the power method, one difference, and the normal of the hyperplane.
  Buffer<Member> members_;
  IndexList cols_;
};

}  // namespace ot::detail
