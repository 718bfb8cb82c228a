// What every plan offers: it is an operator, and its n×m matrix is formed only on request.
#pragma once

#include <ot/core/error.hpp>

namespace ot {

template <class P>
concept Plan = requires(const P& plan, const Matrix<typename P::Scalar>& values) {
  { plan.rows() } -> std::same_as<Index>;
  { plan.cols() } -> std::same_as<Index>;
  plan.apply(values);
  plan.apply_transpose(values);
  plan.row_sums();
  plan.col_sums();
  plan.dense();
};

namespace detail {

/// Derives the public interface of a plan from rows(), cols() and two members that work in double:
///   Eigen::MatrixXd multiply(const Eigen::MatrixXd& values, Orientation) const;  // P V or Pᵀ V
///   void fill(Matrix<T>& matrix) const;                                          // all of a rows() × cols() matrix
template <class Derived, Real T>
class PlanInterface {
 public:
  using Scalar = T;

  /// P V, where V has one row per column of the plan.
  template <DenseExpression V>
  [[nodiscard]] auto apply(const V& values) const {
    return product("apply", values, self().cols(), Orientation::plain);
  }

  /// Pᵀ U, where U has one row per row of the plan.
  template <DenseExpression U>
  [[nodiscard]] auto apply_transpose(const U& values) const {
    return product("apply_transpose", values, self().rows(), Orientation::transposed);
  }

  [[nodiscard]] Vector<T> row_sums() const { return apply(Vector<T>::Ones(self().cols())); }
  [[nodiscard]] Vector<T> col_sums() const { return apply_transpose(Vector<T>::Ones(self().rows())); }

  [[nodiscard]] Matrix<T> dense() const {
    require_fits("dense()", self().rows(), self().cols(), sizeof(T), "use apply() or apply_transpose() instead");
    Matrix<T> matrix(self().rows(), self().cols());
    self().fill(matrix);
    return matrix;
  }

 private:
  friend Derived;
  PlanInterface() = default;

  [[nodiscard]] const Derived& self() const { return static_cast<const Derived&>(*this); }

  /// The product has the scalar of `values`, and is a vector if that is one.
  template <DenseExpression V>
  [[nodiscard]] auto product(const char* name, const V& values, Index rows, Orientation orientation) const {
    require(values.rows() == rows, name, ": the argument has ", values.rows(), " rows, but the plan needs ", rows);
    using Product = std::conditional_t<V::ColsAtCompileTime == 1, Vector<RealOf<V>>, Matrix<RealOf<V>>>;
    return Product(
        self().multiply(values.derived().matrix().template cast<double>(), orientation).template cast<RealOf<V>>());
  }
};

}  // namespace detail
}  // namespace ot
