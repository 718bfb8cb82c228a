// The bound form of the costs finish(Σₖ term(xₖ − yₖ)). Differences are taken first, so points far from the origin
// lose no digits.
#pragma once

#include <ot/cost/axis_sums.hpp>
#include <ot/cost/bound_cost.hpp>

namespace ot {

/// A cost that sums a term over the axes and then applies an increasing function; both work on numbers and on packs.
template <class M>
concept Metric = requires(const M& metric, double number, detail::simd::Doubles pack) {
  { M::term(number) } -> std::same_as<double>;
  { M::term(pack) } -> std::same_as<detail::simd::Doubles>;
  { metric.finish(number) } -> std::same_as<double>;
  { metric.finish(pack) } -> std::same_as<detail::simd::Doubles>;
};

namespace detail {

template <Metric M>
double cost_between(const M& metric, const double* x, const double* y, Index dimension) {
  constexpr Index width = simd::lanes<double>;
  if (dimension == 2) return metric.finish(M::term(x[0] - y[0]) + M::term(x[1] - y[1]));
  if (dimension == 3) return metric.finish(M::term(x[0] - y[0]) + M::term(x[1] - y[1]) + M::term(x[2] - y[2]));
  simd::Doubles even{};
  simd::Doubles odd{};
  Index k = 0;
  for (; k + 2 * width <= dimension; k += 2 * width) {
    even += M::term(simd::load(x + k) - simd::load(y + k));
    odd += M::term(simd::load(x + k + width) - simd::load(y + k + width));
  }
  for (; k < dimension; k += width) {
    even += M::term(simd::load_first(x + k, dimension - k, 0.0) - simd::load_first(y + k, dimension - k, 0.0));
  }
  return metric.finish(simd::sum(even + odd));
}

template <Metric M>
class PointCost {
 public:
  PointCost(M metric, Points sources, Points targets)
      : metric_(metric), sources_(std::move(sources)), targets_(std::move(targets)) {}

  [[nodiscard]] Index rows() const { return sources_.size(); }
  [[nodiscard]] Index cols() const { return targets_.size(); }
  [[nodiscard]] Index dimension() const { return sources_.dimension(); }
  [[nodiscard]] const M& metric() const { return metric_; }
  [[nodiscard]] const Points& sources() const { return sources_; }
  [[nodiscard]] const Points& targets() const { return targets_; }
  [[nodiscard]] static bool reads_by_row() { return true; }
  [[nodiscard]] static bool may_forbid() { return false; }

  double operator()(Index i, Index j) const {
    return cost_between(metric_, sources_.point(i), targets_.point(j), dimension());
  }

  void tile(Range rows, Range cols, double* out, Index stride) const {
    const auto term = [](double x, simd::Doubles y) { return M::term(x - y); };
    const auto finish = [metric = metric_](simd::Doubles sum) { return metric.finish(sum); };
    AxisSums{sources_, targets_, term, finish}.tile(rows, cols, out, stride);
  }

  [[nodiscard]] PointCost transposed() const { return {metric_, targets_, sources_}; }

  [[nodiscard]] PointCost subset(const IndexList& rows, const IndexList& cols) const {
    return {metric_, sources_.subset(rows), targets_.subset(cols)};
  }

 private:
  M metric_;
  Points sources_;
  Points targets_;
};

template <class C>
inline constexpr bool is_point_cost = false;
template <class M>
inline constexpr bool is_point_cost<PointCost<M>> = true;

/// Refuses coordinates whose costs a double cannot hold. extent(k) is the largest |xₖ − yₖ|.
template <Metric M, std::invocable<Index> Extent>
void require_cost_range(const M& metric, Index dimension, const Extent& extent) {
  double widest = 0;
  double sum = 0;
  for (Index k = 0; k < dimension; ++k) {
    const double width = extent(k);
    widest = std::max(widest, width);
    sum += M::term(width);
  }
  const double largest = metric.finish(sum);
  require(widest == 0 || (std::max(sum, largest) < 1e280 && std::min(sum, largest) > 1e-280), "the points lie up to ",
          widest, " apart, so their costs leave the range of a double: rescale the coordinates");
}

template <Metric M>
PointCost<M> bind_metric(const M& metric, Points sources, Points targets) {
  require_same_dimension(sources.dimension(), targets.dimension());
  require_cost_range(metric, sources.dimension(), [&](Index k) {
    const auto x = Eigen::VectorXd::Map(sources.axis(k), sources.size());
    const auto y = Eigen::VectorXd::Map(targets.axis(k), targets.size());
    return std::max(x.maxCoeff() - y.minCoeff(), y.maxCoeff() - x.minCoeff());
  });
  return {metric, std::move(sources), std::move(targets)};
}

}  // namespace detail
}  // namespace ot
