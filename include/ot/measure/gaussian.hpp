// A normal distribution of total mass 1. Its covariance may be singular, or zero.
#pragma once

#include <ot/core/shared_matrix.hpp>
#include <ot/measure/gaussian_factor.hpp>

namespace ot {

template <Real T>
class Gaussian {
 public:
  using Scalar = T;

  /// Throws InvalidInput unless the covariance is symmetric and positive semidefinite to within rounding.
  template <MatrixInput M, MatrixInput C>
  Gaussian(const M& mean, const C& covariance) {
    detail::require(mean.rows() * mean.cols() > 0 && std::min(mean.rows(), mean.cols()) == 1,
                    "Gaussian: mean has shape ", mean.rows(), " x ", mean.cols(),
                    ": it must be a vector that is not empty");
    const Index d = mean.rows() * mean.cols();
    detail::require(covariance.rows() == d && covariance.cols() == d, "Gaussian: mean has size ", d,
                    " but covariance has shape ", covariance.rows(), " x ", covariance.cols(), ": they must agree");
    const Matrix<T> mean_values = values_of(mean);
    assign(Vector<T>::Map(mean_values.data(), d), values_of(covariance));
  }

  [[nodiscard]] const Vector<T>& mean() const { return data_->mean; }
  [[nodiscard]] const Matrix<T>& covariance() const { return data_->covariance; }
  [[nodiscard]] Index dimension() const { return mean().size(); }

  /// A matrix L with L Lᵀ = covariance(), and one column for each dimension in which the distribution spreads.
  [[nodiscard]] const Eigen::MatrixXd& factor() const { return data_->factor; }

 private:
  struct Data {
    Vector<T> mean;
    Matrix<T> covariance;
    typename detail::CovarianceFactor<T>::Factor factor;
  };

  template <MatrixInput X>
  static Matrix<T> values_of(const X& input) {
    if constexpr (DenseExpression<X>) {
      return input.derived().matrix().template cast<T>();
    } else {
      return input.map().template cast<T>();
    }
  }

  void assign(Vector<T> mean, Matrix<T> covariance) {
    detail::require_finite("Gaussian: mean", mean);
    detail::require_finite("Gaussian: covariance", covariance);
    auto factor = detail::CovarianceFactor<T>::of(covariance);
    data_ = std::make_shared<const Data>(Data{std::move(mean), std::move(covariance), std::move(factor)});
  }

  std::shared_ptr<const Data> data_;
};

template <MatrixInput M, MatrixInput C>
Gaussian(const M&, const C&) -> Gaussian<RealOf<C>>;

template <class M>
concept GaussianMeasure = std::same_as<M, Gaussian<typename M::Scalar>>;

}  // namespace ot
