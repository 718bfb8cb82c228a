// The cost M between the two spaces of a fused problem: absent, stored, or the product of two thin factors.
#pragma once

#include <ot/cost/low_rank_cost.hpp>
#include <ot/solver/gromov/relation.hpp>

namespace ot::detail {

class Features {
 public:
  Features() = default;

  explicit Features(RowMatrix<double> values)
      : never_negative_(values.minCoeff() >= 0),
        forbids_(values.maxCoeff() == infinity),
        data_(std::make_shared<const Data>(Data{std::move(values), {}, {}})) {}

  /// M = left · rightᵀ.
  Features(Eigen::MatrixXd left, Eigen::MatrixXd right, bool never_negative)
      : never_negative_(never_negative),
        data_(std::make_shared<const Data>(Data{{}, std::move(left), std::move(right)})) {}

  template <BoundCost C>
  static constexpr bool can_factor = std::same_as<C, BilinearCost> || std::same_as<C, PointCost<SqEuclidean>>;

  static Features factored(const BilinearCost& cost) { return {cost.left().matrix(), cost.right().matrix(), false}; }

  static Features factored(const PointCost<SqEuclidean>& cost) {
    RowMatrix<double> both(cost.rows() + cost.cols(), cost.dimension());
    both << cost.sources().matrix(), cost.targets().matrix();
    const Eigen::MatrixXd factor = CloudRelation::factor_of(both, Eigen::VectorXd::Ones(both.rows()));
    return {factor.topRows(cost.rows()), CloudRelation::mix(factor.bottomRows(cost.cols()).transpose()).transpose(),
            true};
  }

  explicit operator bool() const { return data_ != nullptr; }
  [[nodiscard]] bool is_stored() const { return data_ && data_->values.size() > 0; }
  [[nodiscard]] bool never_negative() const { return never_negative_; }
  [[nodiscard]] bool forbids() const { return forbids_; }
  [[nodiscard]] const RowMatrix<double>& values() const { return data_->values; }
  [[nodiscard]] const Eigen::MatrixXd& left() const { return data_->left; }
  [[nodiscard]] const Eigen::MatrixXd& right() const { return data_->right; }

  double operator()(Index i, Index j) const {
    if (is_stored()) return values()(i, j);
    const double value = data_ ? left().row(i).dot(right().row(j)) : 0;
    return never_negative_ ? std::max(value, 0.0) : value;
  }

  /// aᵀ M b, where no pair is forbidden.
  [[nodiscard]] double between(const Eigen::VectorXd& a, const Eigen::VectorXd& b) const {
    if (!is_stored()) return data_ ? tall_product(left(), a).cwiseProduct(tall_product(right(), b)).sum() : 0;
    double sum = 0;
    for (Index i = 0; i < a.size(); ++i) sum += a[i] * simd::dot(&values()(i, 0), b.data(), b.size());
    return sum;
  }

  [[nodiscard]] Features transposed() const {
    if (!data_) return {};
    return is_stored() ? Features(values().transpose()) : Features(right(), left(), never_negative_);
  }

  [[nodiscard]] Features stored() const {
    return !data_ || is_stored() ? *this : Features(times_transpose(right(), left()).transpose());
  }

 private:
  struct Data {
    RowMatrix<double> values;
    Eigen::MatrixXd left;
    Eigen::MatrixXd right;
  };

  bool never_negative_ = true;
  bool forbids_ = false;
  std::shared_ptr<const Data> data_;
};

}  // namespace ot::detail
