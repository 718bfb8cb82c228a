// Checks a covariance and factors it as L Lᵀ, with as many columns as its rank: Cholesky's method with pivoting.
#pragma once

#include <ot/core/error.hpp>
#include <ot/core/simd_vector.hpp>

namespace ot::detail {

template <Real T>
class CovarianceFactor {
 public:
  using Factor = Matrix<std::common_type_t<T, double>>;

  static Factor of(const Matrix<T>& covariance) { return CovarianceFactor(covariance).factor(); }

 private:
  static constexpr double precision = std::numeric_limits<T>::epsilon();

  explicit CovarianceFactor(const Matrix<T>& covariance)
      : covariance_(covariance),
        size_(covariance.rows()),
        order_(all_indices(size_)),
        unexplained_(size_),
        lower_(Factor::Zero(size_, size_)) {
    for (Index i = 0; i < size_; ++i) unexplained_[i] = covariance(i, i);
    noise_ = static_cast<double>(size_ + 4) * (8 * precision + 256 * machine_epsilon) *
             std::max(0.0, *std::ranges::max_element(unexplained_));
    require_symmetric();
  }

  void require_symmetric() const {
    for (Index j = 0; j < size_; ++j) {
      for (Index i = 0; i < j; ++i) {
        const double upper = covariance_(i, j);
        const double lower = covariance_(j, i);
        require(std::abs(upper - lower) <= noise_ + std::sqrt(precision) * std::abs(upper), "Gaussian: covariance(", i,
                ", ", j, ") is ", upper, " but covariance(", j, ", ", i, ") is ", lower, ": it must be symmetric");
      }
    }
  }

  Factor factor() {
    bool below_noise = false;
    for (; rank_ < size_; ++rank_) {
      const Index pivot = choose_pivot();
      if (!below_noise && (pivot < 0 || unexplained_[pivot] <= noise_)) {
        require_negligible_rest();
        below_noise = true;
      }
      if (pivot < 0) break;
      eliminate(pivot, below_noise);
    }
    Factor result(size_, rank_);
    for (Index c = 0; c < rank_; ++c) {
      for (Index i = 0; i < size_; ++i) result(order_[i], c) = lower_(i, c);
    }
    return result;
  }

  /// What rounding can leave of a variance that the earlier columns explain in full.
  [[nodiscard]] double rounding_of(Index i) const {
    return (4 * precision + static_cast<double>(rank_) * machine_epsilon) * std::abs(covariance_(order_[i], order_[i]));
  }

  /// The variable with the most unexplained variance, or −1. Each is judged on its own scale, whatever its unit.
  [[nodiscard]] Index choose_pivot() const {
    Index best = -1;
    for (Index i = rank_; i < size_; ++i) {
      if (unexplained_[i] > rounding_of(i) && (best < 0 || unexplained_[i] > unexplained_[best])) best = i;
    }
    return best;
  }

  /// Writes column j of what is left of the covariance, from the diagonal down, to the next column of the factor.
  double* residual_column(Index j) {
    double* column = &lower_(0, rank_);
    for (Index i = j; i < size_; ++i) column[i] = covariance_(order_[i], order_[j]);
    for (Index c = 0; c < rank_; ++c) simd::add_scaled(column + j, -lower_(j, c), &lower_(j, c), size_ - j);
    return column;
  }

  /// Once no variance is left, no covariance may be.
  void require_negligible_rest() {
    for (Index j = rank_; j < size_; ++j) {
      const double* column = residual_column(j);
      for (Index i = j; i < size_; ++i) {
        require(std::abs(column[i]) <= 2 * noise_, "Gaussian: the covariance must be positive semidefinite, but ",
                "covariance(", order_[i], ", ", order_[j], ") is ", covariance_(order_[i], order_[j]),
                ", which leaves ", column[i], " after all variance is accounted for");
      }
    }
  }

  void eliminate(Index pivot, bool below_noise) {
    std::swap(order_[rank_], order_[pivot]);
    std::swap(unexplained_[rank_], unexplained_[pivot]);
    for (Index c = 0; c < rank_; ++c) std::swap(lower_(rank_, c), lower_(pivot, c));
    double* column = residual_column(rank_);
    column[rank_] = std::sqrt(unexplained_[rank_]);
    const double inverse = 1 / column[rank_];
    for (Index i = rank_ + 1; i < size_; ++i) {
      column[i] *= inverse;
      if (below_noise) {
        // Noise divided by a tiny pivot must not add variance that the variable does not have.
        const double most = std::sqrt(std::max(unexplained_[i], 0.0) + rounding_of(i));
        column[i] = std::clamp(column[i], -most, most);
      }
      unexplained_[i] -= column[i] * column[i];
    }
  }

  const Matrix<T>& covariance_;
  Index size_;
  Index rank_ = 0;
  double noise_ = 0;
  IndexList order_;
  Buffer<double> unexplained_;
  Factor lower_;
};

}  // namespace ot::detail
