// The derivative of Σ Wᵢⱼ c(xᵢ, yⱼ) with respect to the points, where W is a plan or any matrix in the form of one.
#pragma once

#include <ot/cost/cosine.hpp>
#include <ot/cost/saturated.hpp>
#include <ot/plan/sparse_plan.hpp>
#include <ot/tools/transport_cost.hpp>

namespace ot {

/// Derivatives with respect to the points of mu and of nu, one per row.
struct PointSlopes {
  Eigen::MatrixXd x;
  Eigen::MatrixXd y;
};

namespace detail {

/// An adaptor, or Saturated.
template <class C>
concept WrapsCost = requires(const C& cost) { cost.cost(); };

template <class C>
concept HasOwnGradient = requires(const C& cost, const PointView<double>& point) {
  { cost.gradient(point, point) } -> std::convertible_to<std::pair<Eigen::VectorXd, Eigen::VectorXd>>;
};

template <class C>
inline constexpr bool has_slopes =
    RadialMetric<C> || std::same_as<C, Manhattan> || std::same_as<C, Cosine> || HasOwnGradient<C>;
template <WrapsCost C>
inline constexpr bool has_slopes<C> = has_slopes<std::remove_cvref_t<decltype(std::declval<C>().cost())>>;

template <class P>
concept MovableProblem =
    PointMeasure<typename P::Source> && PointMeasure<typename P::Target> && has_slopes<typename P::Cost>;

/// 2 (diag(W1) X − W Y) and its counterpart, from two products with W.
template <Plan W>
PointSlopes squared_slopes(const RowMatrix<double>& x, const RowMatrix<double>& y, const W& weights) {
  const Index d = x.cols();
  const Eigen::RowVectorXd centre = x.colwise().mean();
  const auto with_ones = [&](const RowMatrix<double>& points) {
    Eigen::MatrixXd values = Eigen::MatrixXd::Ones(points.rows(), d + 1);
    values.leftCols(d) = points.rowwise() - centre;
    return values;
  };
  const auto slopes = [&](const Eigen::MatrixXd& own, const Eigen::MatrixXd& sums) -> Eigen::MatrixXd {
    return 2 * (sums.col(d).asDiagonal() * own.leftCols(d) - sums.leftCols(d));
  };
  const Eigen::MatrixXd sources = with_ones(x);
  const Eigen::MatrixXd targets = with_ones(y);
  return {slopes(sources, weights.apply(targets)), slopes(targets, weights.apply_transpose(sources))};
}

/// Carries slopes at the directions, which have length √½, back to the points.
inline Eigen::MatrixXd through_directions(Eigen::MatrixXd slopes, const Points& directions, const Points& points) {
  for (Index i = 0; i < slopes.rows(); ++i) {
    const auto direction = directions.matrix().row(i);
    slopes.row(i) -= 2 * slopes.row(i).dot(direction) * direction;
    slopes.row(i) /= 2 * direction.dot(points.matrix().row(i));
  }
  return slopes;
}

/// Where a cost has a kink, its slope counts as zero.
template <class C, Plan W>
PointSlopes pairwise_slopes(const C& cost, const Points& x, const Points& y, const W& weights) {
  const Index d = x.dimension();
  Eigen::MatrixXd by_source = Eigen::MatrixXd::Zero(d, x.size());
  Eigen::MatrixXd by_target = Eigen::MatrixXd::Zero(d, y.size());
  for_each_entry(weights, [&](Index i, Index j, double weight) {
    const PointView<double> source(x.point(i), d);
    const PointView<double> target(y.point(j), d);
    if constexpr (HasOwnGradient<C>) {
      const std::pair<Eigen::VectorXd, Eigen::VectorXd> slopes = cost.gradient(source, target);
      require(slopes.first.size() == d && slopes.second.size() == d, "the cost's gradient must be two vectors of size ",
              d);
      by_source.col(i) += weight * slopes.first;
      by_target.col(j) += weight * slopes.second;
    } else if constexpr (std::same_as<C, Manhattan>) {
      by_source.col(i) += weight * (source - target).cwiseSign();
      by_target.col(j) -= weight * (source - target).cwiseSign();
    } else if (const double square = (source - target).squaredNorm(); square > 0) {
      const double pull = weight * cost.power() * cost.finish(square) / square;
      by_source.col(i) += pull * (source - target);
      by_target.col(j) -= pull * (source - target);
    }
  });
  return {by_source.transpose(), by_target.transpose()};
}

template <class C, PointMeasure Mu, PointMeasure Nu, Plan W>
PointSlopes point_slopes(const C& cost, const Mu& mu, const Nu& nu, const W& weights) {
  if constexpr (requires { cost.cap(); }) {
    const auto inner = bind_cost(cost.cost(), mu, nu);
    Flows uncapped;
    for_each_entry(weights, [&](Index i, Index j, double weight) {
      if (inner(i, j) < cost.cap()) uncapped.push_back(flow_at(i, j, weight));
    });
    return point_slopes(cost.cost(), mu, nu, SparsePlan<double>(mu.size(), nu.size(), std::move(uncapped)));
  } else if constexpr (WrapsCost<C>) {
    return point_slopes(cost.cost(), mu, nu, weights);
  } else if constexpr (std::same_as<C, SqEuclidean>) {
    return squared_slopes(mu.points().template cast<double>(), nu.points().template cast<double>(), weights);
  } else if constexpr (std::same_as<C, Cosine>) {
    const auto bound = cost.bind(mu, nu);
    const PointSlopes slopes = squared_slopes(bound.sources().matrix(), bound.targets().matrix(), weights);
    return {through_directions(slopes.x, bound.sources(), Points::of(mu)),
            through_directions(slopes.y, bound.targets(), Points::of(nu))};
  } else {
    return pairwise_slopes(cost, Points::of(mu), Points::of(nu), weights);
  }
}

}  // namespace detail
}  // namespace ot
