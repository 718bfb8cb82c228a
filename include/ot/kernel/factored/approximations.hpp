// Builds the factors of Nystrom, Lcn and PositiveFeatures.
#pragma once

#include <ot/cost/adaptors/lsh.hpp>
#include <ot/kernel/factored/factored_matrix.hpp>
#include <ot/kernel/factored/landmarks.hpp>

namespace ot::detail {

/// A cost less an offset for each row and each column, which leaves the plans as they are.
struct ShiftedCost {
  CloudCost cost;
  Eigen::VectorXd row_offsets;
  Eigen::VectorXd col_offsets;
};

/// Centring both clouds, and scaling one by s and the other by 1/s, changes a squared distance by offsets alone. It
/// brings the pairs that balanced transport joins close together, where the kernel is large and easy to approximate.
inline ShiftedCost aligned_cost(CloudCost cost, const Eigen::VectorXd& a, const Eigen::VectorXd& b, bool balanced) {
  if (!balanced || !cost.squared_euclidean) {
    return {std::move(cost), Eigen::VectorXd::Zero(a.size()), Eigen::VectorXd::Zero(b.size())};
  }
  struct Centred {
    Centred(const Points& cloud, const Eigen::VectorXd& weights) : mean(cloud.dimension()) {
      const double total = weights.sum();
      for (Index k = 0; k < mean.size(); ++k) mean[k] = simd::dot(cloud.axis(k), weights.data(), cloud.size()) / total;
      points = cloud.matrix().rowwise() - mean;
      squares = points.rowwise().squaredNorm();
      deviation = std::sqrt(squares.dot(weights) / total);
    }
    Eigen::RowVectorXd mean;
    RowMatrix<double> points;
    Eigen::VectorXd squares;
    double deviation = 0;
  };
  const Centred x(cost.sources, a);
  const Centred y(cost.targets, b);
  const double ratio = x.deviation > 0 ? std::clamp(y.deviation / x.deviation, 1e-6, 1e6) : 1e6;
  const Eigen::VectorXd shift = x.mean - y.mean;
  cost.sources = Points(x.points * std::sqrt(ratio));
  cost.targets = Points(y.points / std::sqrt(ratio));
  return {std::move(cost), ((1 - ratio) * x.squares + 2 * x.points.lazyProduct(shift)).array() + shift.squaredNorm(),
          (1 - 1 / ratio) * y.squares - 2 * y.points.lazyProduct(shift)};
}

/// The factors exp(biasₖ − sharpness · C(zₖ, x)) of both clouds. Entries whose products could underflow become 0.
inline FactoredMatrix bump_factors(const CloudCost& cost, const Points& anchors, double sharpness,
                                   const Eigen::VectorXd& biases) {
  const auto factor = [&](const Points& points) {
    const CostBlock block = cost.between(anchors, points);
    return Factor(points.size(), anchors.size(), 1, [&](Range rows, double* out) {
      for (Index first = 0; first < anchors.size(); first += 4) {
        const Range some{first, std::min(anchors.size(), first + 4)};
        block.tile(some, rows, out + first * Factor::block, Factor::block);
        for (Index k = some.begin; k < some.end; ++k) {
          double* line = out + k * Factor::block;
          const double bias = biases[k];
          for (Index r = 0; r < rows.size(); r += simd::lanes<double>) {
            const simd::Doubles exponent = bias - sharpness * simd::load_first(line + r, rows.size() - r, 0.0);
            simd::store(line + r, exponent < -300.0 ? simd::Doubles{} : simd::exp(exponent));
          }
        }
      }
    });
  };
  return {factor(cost.sources), factor(cost.targets)};
}

inline FactoredMatrix nystrom_matrix(const CloudCost& cost, const Eigen::VectorXd& a, const Eigen::VectorXd& b,
                                     double epsilon, Index rank, Seed seed) {
  rank = std::min(rank, a.size() + b.size());
  require_fits("the kernel's factor", std::max({a.size(), b.size(), rank}), rank, sizeof(double), "lower .rank");
  Landmarks landmarks = choose_landmarks(cost, landmark_candidates(cost, a, b, rank, seed.value), rank, epsilon);
  FactoredMatrix matrix =
      bump_factors(cost, landmarks.points, 1 / epsilon, Eigen::VectorXd::Zero(landmarks.points.size()));
  matrix.whitener = std::move(landmarks.whitener);
  return matrix;
}

/// Makes the entries of `pairs`, which are ordered by row, exact.
inline void correct_pairs(FactoredMatrix& matrix, Pairs pairs, double epsilon) {
  const RowMatrix<double> right = matrix.whitened(matrix.right, all_indices(matrix.right.rows()));
  parallel_ranges(pairs.size(), 16384, 50, [&](Range range) {
    const Range rows{pairs[range.begin].row, pairs[range.end - 1].row + 1};
    const RowMatrix<double> left = matrix.whitened(matrix.left, indices_of(rows));
    for (Index k = range.begin; k < range.end; ++k) {
      const double smooth = simd::dot(&left(pairs[k].row - rows.begin, 0), &right(pairs[k].col, 0), right.cols());
      pairs[k].cost = std::exp(-pairs[k].cost / epsilon) - smooth;
    }
  });
  matrix.correction.emplace(matrix.left.rows(), matrix.right.rows(), pairs);
}

/// exp(−‖x − y‖²/ε) = (4/πε)^(d/2) ∫ exp(−2‖x − u‖²/ε) exp(−2‖y − u‖²/ε) du (Scetbon and Cuturi). The integral is
/// sampled in opposite pairs from a Gaussian that has the spread of the clouds, and of the integrand, on each axis.
inline FactoredMatrix feature_matrix(const CloudCost& cost, const Eigen::VectorXd& a, const Eigen::VectorXd& b,
                                     double epsilon, Index rank, Seed seed) {
  require_fits("the kernel's factor", std::max({a.size(), b.size(), cost.sources.dimension(), Factor::block}), rank,
               sizeof(double), "lower .rank");
  RowMatrix<double> anchors(rank, cost.sources.dimension());
  Eigen::VectorXd log_weights = Eigen::VectorXd::Constant(rank, -std::log(static_cast<double>(rank)));
  Random random(seed.value);
  Eigen::ArrayXd draws(rank);
  for (Index k = 0; k < anchors.cols(); ++k) {
    const auto x = Eigen::ArrayXd::Map(cost.sources.axis(k), a.size());
    const auto y = Eigen::ArrayXd::Map(cost.targets.axis(k), b.size());
    const auto average = [&](const auto& of_x, const auto& of_y) {
      return ((of_x * a.array()).sum() / a.sum() + (of_y * b.array()).sum() / b.sum()) / 2;
    };
    const double mean = average(x, y);
    const double variance = average((x - mean).square(), (y - mean).square()) + epsilon / 4;
    for (Index r = 0; r < rank; ++r) draws[r] = r % 2 == 0 ? random.normal() : -draws[r - 1];
    draws /= std::sqrt(draws.square().mean());
    anchors.col(k) = mean + std::sqrt(variance) * draws;
    log_weights.array() += (std::log(8 * variance / epsilon) + draws.square()) / 2;
  }
  return bump_factors(cost, Points(std::move(anchors)), 2 / epsilon, log_weights / 2);
}

}  // namespace ot::detail
