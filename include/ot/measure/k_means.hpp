// Weighted k-means: greedy k-means++ and Lloyd's iteration on a coreset, then one pass over all the points.
//
//   const Clustering parts = k_means(view(X), weights, {.clusters = 100, .seed = 7});
#pragma once

#include <ot/core/error.hpp>
#include <ot/measure/coreset.hpp>
#include <ot/measure/nearest_centre.hpp>

namespace ot::detail {

struct KMeansSettings {
  Index clusters = 1;
  std::uint64_t seed = 0;
  Index iterations = 20;          ///< The most Lloyd steps on the coreset; they end when one gains under 0.1%.
  Index sample_per_cluster = 64;  ///< The coreset has this many points a cluster, and at least 4,096.
};

/// No cluster is empty, so there are fewer than were asked for if the measure has too few distinct points.
struct Clustering {
  RowMatrix<double> centres;  ///< The weighted mean of each cluster.
  Eigen::VectorXd masses;     ///< The total weight of each cluster, which is positive.
  IndexList labels;           ///< The cluster of each point.
  double inertia = 0;         ///< Σ weight × squared distance to the point's centre.
};

/// One step of Lloyd's iteration: assigns each point to its nearest centre, and moves the centres to the means.
template <Real T>
Clustering lloyd_step(const SharedMatrix<T>& points, const Eigen::VectorXd& weights, const RowMatrix<T>& centres) {
  constexpr Index height = RowTile<T>::height;
  const Index dimension = points.cols();
  Clustering result;
  result.labels.resize(points.rows());
  // A cluster's row holds the weighted sums of the offsets from its old centre, of 1, and of the squared distances.
  const auto parts = parallel_map(points.rows(), round_up(std::max<Index>(points.rows() / 16, 256), height),
                                  10 + 0.05 * static_cast<double>(centres.size()), [&](Range rows) {
                                    RowMatrix<double> sums = RowMatrix<double>::Zero(centres.rows(), dimension + 2);
                                    RowTile<T> tile;
                                    for (Index first = rows.begin; first < rows.end; first += height) {
                                      tile.load(points, first);
                                      const TileValues<T> distances =
                                          nearest_centres(tile, centres, &result.labels[first]);
                                      for (Index row = 0; row < tile.rows(); ++row) {
                                        const double weight = weights[first + row];
                                        if (weight == 0) continue;
                                        const T* centre = &centres(result.labels[first + row], 0);
                                        double* sum = &sums(result.labels[first + row], 0);
                                        for (Index k = 0; k < dimension; ++k)
                                          sum[k] += weight * (tile.column(k)[row] - centre[k]);
                                        sum[dimension] += weight;
                                        sum[dimension + 1] += weight * distances[row];
                                      }
                                    }
                                    return sums;
                                  });
  RowMatrix<double> sums = parts[0];
  for (Index part = 1; part < parts.size(); ++part) sums += parts[part];

  const Index occupied = (sums.col(dimension).array() > 0).count();
  result.centres.resize(occupied, dimension);
  result.masses.resize(occupied);
  IndexList renamed(centres.rows(), 0);  // Weightless points of a dropped cluster join the first.
  for (Index c = 0, kept = 0; c < centres.rows(); ++c) {
    const double mass = sums(c, dimension);
    if (mass == 0) continue;
    const Eigen::RowVectorXd shift = sums.row(c).head(dimension) / mass;
    result.centres.row(kept) = centres.row(c).template cast<double>() + shift;
    result.masses[kept] = mass;
    result.inertia += std::max(0.0, sums(c, dimension + 1) - mass * shift.squaredNorm());
    renamed[c] = kept++;
  }
  if (occupied < centres.rows()) {
    for (Index& label : result.labels) label = renamed[label];
  }
  return result;
}

/// Greedy k-means++: each new centre is the best of a few points drawn by weight × squared distance to the earlier
/// ones.
template <Real T>
class CentreSeeder {
 public:
  CentreSeeder(const RowMatrix<T>& points, const Eigen::VectorXd& weights)
      : points_(points), tiles_(static_cast<std::size_t>(divide_up(points.rows(), height))), states_(tile_count()) {
    const double heaviest = weights.maxCoeff();
    for (Index t = 0; t < tile_count(); ++t) {
      tiles_[static_cast<std::size_t>(t)].load(view(points), t * height);
      for (Index row = 0; row < tile(t).rows(); ++row) {
        states_[t].weights.packs[row / width][row % width] = static_cast<T>(weights[t * height + row] / heaviest);
      }
    }
  }

  /// Up to `count` distinct points, starting from point `first`.
  IndexList choose(Index first, Index count, Random& random) {
    IndexList chosen;
    for (Index next = first;; next = best_candidate(random)) {
      chosen.push_back(next);
      if (chosen.size() == count || !(adopt(next, chosen.size() == 1) > 0)) return chosen;
    }
  }

 private:
  static constexpr Index height = RowTile<T>::height;
  static constexpr Index width = simd::lanes<T>;
  static constexpr std::size_t trials = 3;

  struct State {
    TileValues<T> weights;
    TileValues<T> losses;  // Weight × squared distance to the nearest centre so far.
  };

  [[nodiscard]] Index tile_count() const { return static_cast<Index>(tiles_.size()); }
  [[nodiscard]] const RowTile<T>& tile(Index t) const { return tiles_[static_cast<std::size_t>(t)]; }
  [[nodiscard]] double tile_work() const { return 4 * static_cast<double>(points_.cols() + 2); }

  /// Lowers the losses to those with one more centre, and returns their total.
  double adopt(Index point, bool is_first) {
    running_losses_.resize(tile_count());
    parallel_ranges(tile_count(), 64, tile_work(), [&](Range range) {
      for (Index t = range.begin; t < range.end; ++t) {
        const TileValues<T> distances = tile_distances<1>(tile(t), &points_(point, 0))[0];
        simd::Pack<T> total{};
        for (Index p = 0; p < RowTile<T>::packs; ++p) {
          const simd::Pack<T> loss = states_[t].weights.packs[p] * distances.packs[p];
          total += states_[t].losses.packs[p] = is_first ? loss : simd::min(loss, states_[t].losses.packs[p]);
        }
        running_losses_[t] = simd::sum(total);
      }
    });
    for (Index t = 1; t < tile_count(); ++t) running_losses_[t] += running_losses_[t - 1];
    return running_losses_.back();
  }

  [[nodiscard]] Index draw(Random& random) const {
    double left = random.uniform() * running_losses_.back();
    const Index t =
        std::lower_bound(running_losses_.begin(), running_losses_.end() - 1, left) - running_losses_.begin();
    if (t > 0) left -= running_losses_[t - 1];
    Index drawn = 0;
    for (Index row = 0; row < tile(t).rows() && left > 0; ++row) {
      if (states_[t].losses[row] > 0) drawn = row;
      left -= states_[t].losses[row];
    }
    return t * height + drawn;
  }

  [[nodiscard]] Index best_candidate(Random& random) const {
    IndexList drawn(trials);
    for (Index& point : drawn) point = draw(random);
    const RowMatrix<T> candidates = gather_rows(view(points_), drawn);
    const auto parts = parallel_map(tile_count(), 64, trials * tile_work(), [&](Range range) {
      std::array<TileValues<T>, trials> totals{};
      for (Index t = range.begin; t < range.end; ++t) {
        const auto distances = tile_distances<trials>(tile(t), candidates.data());
        for (std::size_t c = 0; c < trials; ++c) {
          for (Index p = 0; p < RowTile<T>::packs; ++p) {
            totals[c].packs[0] +=
                simd::min(states_[t].weights.packs[p] * distances[c].packs[p], states_[t].losses.packs[p]);
          }
        }
      }
      return Eigen::Vector3d(simd::sum(totals[0].packs[0]), simd::sum(totals[1].packs[0]),
                             simd::sum(totals[2].packs[0]));
    });
    Eigen::Vector3d losses = Eigen::Vector3d::Zero();
    for (const Eigen::Vector3d& part : parts) losses += part;
    Index best = 0;
    losses.minCoeff(&best);
    return drawn[best];
  }

  const RowMatrix<T>& points_;
  std::vector<RowTile<T>> tiles_;
  Buffer<State> states_;
  Buffer<double> running_losses_;
};

/// Clusters the rows of `points`, which must be finite. The weights must not be negative, nor all zero.
template <Real T>
Clustering k_means(const SharedMatrix<T>& points, const Eigen::VectorXd& weights, const KMeansSettings& settings) {
  constexpr Index most_clusters = Index{1} << 24;  // Labels pass through float lanes.
  require(settings.clusters >= 1 && settings.clusters <= most_clusters, "k-means: clusters is ", settings.clusters,
          ": it must be between 1 and ", most_clusters);
  Random random(settings.seed);
  const Coreset sample =
      coreset(points, weights, std::max<Index>(4096, settings.clusters * settings.sample_per_cluster), random);
  const RowMatrix<T> sampled = gather_rows(points, sample.indices);
  const Index first = stratified_sample(sample.weights, sample.weights, 1, random).indices[0];
  RowMatrix<T> centres =
      gather_rows(view(sampled), CentreSeeder<T>(sampled, sample.weights).choose(first, settings.clusters, random));
  double inertia = infinity;
  for (Index step = 0; step < settings.iterations; ++step) {
    const Clustering moved = lloyd_step(view(sampled), sample.weights, centres);
    centres = moved.centres.cast<T>();
    if (!(moved.inertia < 0.999 * inertia)) break;
    inertia = moved.inertia;
  }
  return lloyd_step(points, weights, centres);
}

}  // namespace ot::detail
