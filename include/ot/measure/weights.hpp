// The weights that every discrete measure has, and the concepts of a measure.
#pragma once

#include <memory>
#include <ot/core/error.hpp>
#include <ot/core/shared_matrix.hpp>
#include <ot/core/simd.hpp>

namespace ot {
namespace detail {

/// The extremes and the compensated sum of some numbers, in one pass. The sum is not finite if one of them is not.
struct MassSummary {
  MassSummary(const double* values, Index count) {
    simd::Doubles lows = simd::broadcast(values[0]);
    simd::Doubles highs = lows;
    Compensated<simd::Doubles> sums;
    for (Index i = 0; i < count; i += simd::lanes<double>) {
      const simd::Doubles pack = simd::load_first(values + i, count - i, values[0]);
      lows = simd::min(lows, pack);
      highs = simd::max(highs, pack);
      sums += simd::load_first(values + i, count - i, 0.0);
    }
    AccurateSum sum;
    for (Index lane = 0; lane < simd::lanes<double>; ++lane) {
      sum += sums.rounded()[lane];
      sum += sums.lost()[lane];
    }
    total = sum.value();
    low = simd::lowest(lows);
    high = simd::highest(highs);
  }

  double total;
  double low;
  double high;
};

/// Checked weights. Solvers read them in double, whatever the scalar of the measure.
template <Real T>
class Weighted {
 public:
  using Scalar = T;

  [[nodiscard]] Index size() const { return data_->masses.size(); }

  [[nodiscard]] const Vector<T>& weights() const {
    if constexpr (std::same_as<T, double>) {
      return data_->masses;
    } else {
      return data_->rounded;
    }
  }

  /// The weights in double.
  [[nodiscard]] const Eigen::VectorXd& masses() const { return data_->masses; }
  [[nodiscard]] double total_mass() const { return data_->total; }
  [[nodiscard]] bool is_uniform() const { return data_->uniform; }

  /// The relative precision of the type that the weights came in.
  [[nodiscard]] double weight_precision() const { return data_->precision; }

 protected:
  /// Uniform weights with total 1.
  Weighted(std::string_view owner, Index count) {
    require_size(owner, count);
    assign(owner, Eigen::VectorXd::Constant(count, 1 / static_cast<double>(count)), machine_epsilon);
  }

  /// The entries of `values`, row by row.
  template <Real U>
  Weighted(std::string_view owner, const SharedMatrix<U>& values) {
    require_size(owner, values.rows() * values.cols());
    Eigen::VectorXd masses(values.rows() * values.cols());
    prefer_huge_pages(masses.data(), masses.size());
    const SharedMatrix<U> lines = values.cols() == 1 ? values.transposed() : values;
    for (Index i = 0; i < lines.rows(); ++i) {
      for (Index j = 0; j < lines.cols(); ++j) masses[i * lines.cols() + j] = lines(i, j);
    }
    assign(owner, std::move(masses), std::numeric_limits<U>::epsilon());
  }

  template <MatrixInput A>
  static SharedMatrix<RealOf<A>> as_vector(std::string_view owner, const A& weights) {
    require(weights.rows() <= 1 || weights.cols() <= 1, owner, ": weights is a ", weights.rows(), " x ", weights.cols(),
            " matrix, but it must be a vector");
    if constexpr (DenseExpression<A>) {
      return view(weights);
    } else {
      return weights;
    }
  }

  void normalize() { assign("normalized", masses() / total_mass(), weight_precision()); }

 private:
  struct Data {
    Eigen::VectorXd masses;
    Vector<T> rounded;
    double total = 0;
    double precision = 0;
    bool uniform = true;
  };

  static void require_size(std::string_view owner, Index count) {
    constexpr Index most = Index{1} << 29;
    require(count > 0, owner, " is empty: a measure needs at least one point");
    require(count <= most, owner, " has ", count, " points: the limit is ", most, "; solve on a subsample");
  }

  void assign(std::string_view owner, Eigen::VectorXd masses, double precision) {
    Data data{.masses = std::move(masses), .rounded = {}, .precision = precision};
    const MassSummary summary(data.masses.data(), data.masses.size());
    data.total = summary.total;
    for (Index i = 0; !(summary.low >= 0 && data.total < infinity) && i < data.masses.size(); ++i) {
      require(data.masses[i] >= 0 && data.masses[i] < infinity, owner, ": weights[", i, "] is ", data.masses[i],
              ": weights must be finite and not negative");
    }
    data.uniform = summary.low == summary.high;
    require(data.total > 0 && data.total < infinity, owner, ": the total mass of the weights is ", data.total,
            ": it must be positive and finite");
    if constexpr (std::same_as<T, float>) data.rounded = data.masses.template cast<float>();
    data_ = std::make_shared<const Data>(std::move(data));
  }

  std::shared_ptr<const Data> data_;
};

/// The indices of the positive entries.
inline IndexList support_of(const Eigen::VectorXd& masses) {
  IndexList support;
  support.reserve(masses.size());
  for (Index i = 0; i < masses.size(); ++i) {
    if (masses[i] > 0) support.push_back(i);
  }
  return support;
}

}  // namespace detail

/// Anything that can stand on one side of a Problem.
template <class M>
concept Measure = Real<typename M::Scalar> && std::copyable<M> && !DenseExpression<M>;

/// A finite list of weighted atoms.
template <class M>
concept DiscreteMeasure = Measure<M> && std::derived_from<M, detail::Weighted<typename M::Scalar>>;

/// A discrete measure whose atoms have coordinates, one point per row of points().
template <class M>
concept PointMeasure = DiscreteMeasure<M> && requires(const M& measure) {
  { measure.dimension() } -> std::same_as<Index>;
  { measure.points() } -> DenseExpression;
};

}  // namespace ot
