// Seeded random inputs for the tests and benchmarks.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

namespace ot::test {

/// Two weighted clouds, one point per row. Each set of weights sums to 1.
struct CloudPair {
  Eigen::MatrixXd x, y;
  Eigen::VectorXd a, b;
};

class Generator {
 public:
  explicit Generator(std::uint64_t seed) : engine_(seed) {}

  /// An integer from `low` to `high`, both included.
  Eigen::Index integer(Eigen::Index low, Eigen::Index high) {
    return std::uniform_int_distribution<Eigen::Index>(low, high)(engine_);
  }

  /// Entries uniform in [0, 1).
  Eigen::MatrixXd uniform(Eigen::Index rows, Eigen::Index cols) {
    return fill(rows, cols, std::uniform_real_distribution<double>());
  }

  Eigen::MatrixXd normal(Eigen::Index rows, Eigen::Index cols) {
    return fill(rows, cols, std::normal_distribution<double>());
  }

  /// Whole numbers from 0 to `high`, which give ties and duplicates.
  Eigen::MatrixXd lattice(Eigen::Index rows, Eigen::Index cols, int high) {
    return fill(rows, cols, std::uniform_int_distribution<int>(0, high));
  }

  /// Positive weights that sum to 1.
  Eigen::VectorXd weights(Eigen::Index size) {
    const Eigen::VectorXd raw = fill(size, 1, std::uniform_real_distribution<double>(0.1, 1.1));
    return raw / raw.sum();
  }

  /// A shuffle of 0 … size − 1.
  std::vector<Eigen::Index> permutation(Eigen::Index size) {
    std::vector<Eigen::Index> order(static_cast<std::size_t>(size));
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), engine_);
    return order;
  }

  /// Points from a mixture of Gaussians of deviation 0.12 whose centres lie in the unit cube.
  Eigen::MatrixXd mixture(Eigen::Index size, Eigen::Index dimension, Eigen::Index components) {
    const Eigen::MatrixXd centres = uniform(components, dimension);
    Eigen::MatrixXd points = 0.12 * normal(size, dimension);
    for (Eigen::Index i = 0; i < size; ++i) points.row(i) += centres.row(integer(0, components - 1));
    return points;
  }

 private:
  template <class Distribution>
  Eigen::MatrixXd fill(Eigen::Index rows, Eigen::Index cols, Distribution distribution) {
    Eigen::MatrixXd values(rows, cols);
    std::generate_n(values.data(), values.size(), [&] { return distribution(engine_); });
    return values;
  }

  std::mt19937_64 engine_;
};

/// The standard input: `n` points from a mixture of five Gaussians and `m` from another of seven.
inline CloudPair mixtures(Eigen::Index n, Eigen::Index m, Eigen::Index dimension, std::uint64_t seed) {
  Generator random(seed);
  return {.x = random.mixture(n, dimension, 5),
          .y = random.mixture(m, dimension, 7),
          .a = random.weights(n),
          .b = random.weights(m)};
}

/// Every squared distance, formed directly so that it shares no code with the library.
inline Eigen::MatrixXd squared_distances(const Eigen::MatrixXd& x, const Eigen::MatrixXd& y) {
  Eigen::MatrixXd distances(x.rows(), y.rows());
  for (Eigen::Index j = 0; j < y.rows(); ++j) distances.col(j) = (x.rowwise() - y.row(j)).rowwise().squaredNorm();
  return distances;
}

}  // namespace ot::test
