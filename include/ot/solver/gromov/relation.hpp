// The costs among the atoms of one space, as a square operator in double: a stored matrix, a sparse one, or the
// squared distances of a cloud, which have rank d + 2 and are never formed.
#pragma once

#include <ot/core/product.hpp>
#include <ot/core/simd_vector.hpp>
#include <ot/cost/listed_cost.hpp>
#include <ot/cost/metrics.hpp>
#include <ot/plan/plan.hpp>

namespace ot::detail {

/// Aᵀ B for tall matrices with few columns.
inline Eigen::MatrixXd tall_product(const Eigen::MatrixXd& A, const Eigen::MatrixXd& B) {
  const auto parts = parallel_map(A.rows(), 2048, 0.1 * static_cast<double>(A.cols() * B.cols()), [&](Range rows) {
    Eigen::MatrixXd part(A.cols(), B.cols());
    for (Index q = 0; q < B.cols(); ++q) {
      for (Index p = 0; p < A.cols(); ++p) part(p, q) = simd::dot(&A(rows.begin, p), &B(rows.begin, q), rows.size());
    }
    return part;
  });
  Eigen::MatrixXd sum = Eigen::MatrixXd::Zero(A.cols(), B.cols());
  for (const Eigen::MatrixXd& part : parts) sum += part;
  return sum;
}

inline void require_storable(Index rows, Index cols) {
  require_fits("GromovProblem", rows, cols, sizeof(double), "use SqEuclidean on both clouds, or QuantizedGromov");
}

/// All the entries of a bound cost.
template <BoundCost C>
RowMatrix<double> entries_of(const C& cost) {
  require_storable(cost.rows(), cost.cols());
  RowMatrix<double> values(cost.rows(), cost.cols());
  parallel_ranges(cost.rows(), 32, static_cast<double>(cost.cols()),
                  [&](Range rows) { cost.tile(rows, {0, cost.cols()}, &values(rows.begin, 0), cost.cols()); });
  return values;
}

class Relation {
 public:
  Relation() = default;
  Relation(const Relation&) = delete;
  Relation& operator=(const Relation&) = delete;
  virtual ~Relation() = default;

  [[nodiscard]] virtual Index size() const = 0;
  [[nodiscard]] virtual bool is_symmetric() const = 0;

  /// C V or Cᵀ V.
  [[nodiscard]] virtual Eigen::MatrixXd apply(const Eigen::MatrixXd& values, Orientation orientation) const = 0;

  /// The same with each entry of C squared.
  [[nodiscard]] virtual Eigen::VectorXd apply_squares(const Eigen::VectorXd& values, Orientation orientation) const = 0;

  /// C, with contiguous rows. Throws if it does not fit.
  [[nodiscard]] virtual SharedMatrix<double> matrix() const {
    require_storable(size(), size());
    return SharedMatrix<double>(apply(Eigen::MatrixXd::Identity(size(), size()), Orientation::transposed)).transposed();
  }
};

using SharedRelation = std::shared_ptr<const Relation>;

class DenseRelation final : public Relation {
 public:
  /// The rows must be contiguous.
  DenseRelation(SharedMatrix<double> values, bool symmetric) : symmetric_(symmetric), values_(std::move(values)) {}

  explicit DenseRelation(RowMatrix<double> values) : symmetric_(equals_transpose(values)), values_(std::move(values)) {}

  [[nodiscard]] Index size() const override { return values_.rows(); }
  [[nodiscard]] bool is_symmetric() const override { return symmetric_; }
  [[nodiscard]] SharedMatrix<double> matrix() const override { return values_; }

  [[nodiscard]] Eigen::MatrixXd apply(const Eigen::MatrixXd& values, Orientation orientation) const override {
    // Products read the columns of their left factor faster than its rows.
    return product(orientation == Orientation::plain && !symmetric_ ? values_ : values_.transposed(), view(values));
  }

  [[nodiscard]] Eigen::VectorXd apply_squares(const Eigen::VectorXd& values, Orientation orientation) const override {
    Eigen::VectorXd result = Eigen::VectorXd::Zero(size());
    Eigen::VectorXd squares(size());
    for (Index i = 0; i < size(); ++i) {
      squares = Eigen::VectorXd::Map(&values_(i, 0), size()).cwiseAbs2();
      if (orientation == Orientation::plain) {
        result[i] = simd::dot(squares.data(), values.data(), size());
      } else {
        simd::add_scaled(result.data(), values[i], squares.data(), size());
      }
    }
    return result;
  }

 private:
  static bool equals_transpose(const RowMatrix<double>& values) {
    for (Index first = 0; first < values.rows(); first += 8) {
      const Index count = std::min<Index>(8, values.rows() - first);
      if (values.block(0, first, first + count, count) != values.block(first, 0, count, first + count).transpose()) {
        return false;
      }
    }
    return true;
  }

  bool symmetric_;
  SharedMatrix<double> values_;
};

/// Absent entries are zeros.
class SparseRelation final : public Relation {
 public:
  explicit SparseRelation(ListedCost entries)
      : entries_(std::move(entries)),
        symmetric_(std::ranges::equal(
            entries_.pairs(), entries_.transposed().pairs(),
            [](const Pair& p, const Pair& q) { return p.row == q.row && p.col == q.col && p.cost == q.cost; })) {}

  [[nodiscard]] Index size() const override { return entries_.rows(); }
  [[nodiscard]] bool is_symmetric() const override { return symmetric_; }

  [[nodiscard]] Eigen::MatrixXd apply(const Eigen::MatrixXd& values, Orientation orientation) const override {
    const ListedCost lines = orientation == Orientation::plain ? entries_ : entries_.transposed();
    Eigen::MatrixXd result = Eigen::MatrixXd::Zero(size(), values.cols());
    parallel_for(values.cols(), static_cast<double>(values.cols() * lines.pairs().size()), [&](Index c) {
      for (const Pair& pair : lines.pairs()) result(pair.row, c) += pair.cost * values(pair.col, c);
    });
    return result;
  }

  [[nodiscard]] Eigen::VectorXd apply_squares(const Eigen::VectorXd& values, Orientation orientation) const override {
    const ListedCost lines = orientation == Orientation::plain ? entries_ : entries_.transposed();
    Eigen::VectorXd result = Eigen::VectorXd::Zero(size());
    for (const Pair& pair : lines.pairs()) result[pair.row] += pair.cost * pair.cost * values[pair.col];
    return result;
  }

 private:
  ListedCost entries_;
  bool symmetric_;
};

/// Cᵢₖ = sᵢ + sₖ − 2 xᵢ·xₖ = Fᵢ S Fₖᵀ, with the row Fᵢ = (1, xᵢ, sᵢ). For points sᵢ = ‖xᵢ‖²; for cells of points, F is
/// their mean.
class CloudRelation final : public Relation {
 public:
  explicit CloudRelation(Eigen::MatrixXd factor) : factor_(std::move(factor)) {}

  /// F for points, centred on their weighted mean.
  template <DenseExpression X>
  static Eigen::MatrixXd factor_of(const X& points, const Eigen::VectorXd& weights) {
    const Index d = points.cols();
    Eigen::MatrixXd factor(points.rows(), d + 2);
    factor.col(0).setOnes();
    factor.col(d + 1).setZero();
    for (Index k = 0; k < d; ++k) {
      auto axis = factor.col(k + 1);
      axis = points.col(k).template cast<double>().array() - static_cast<double>(points(0, k));
      axis.array() -= simd::dot(axis.data(), weights.data(), weights.size()) / weights.sum();
      factor.col(d + 1) += axis.cwiseAbs2();
    }
    return factor;
  }

  /// S V.
  static Eigen::MatrixXd mix(Eigen::MatrixXd values) {
    values.row(0).swap(values.row(values.rows() - 1));
    values.middleRows(1, values.rows() - 2) *= -2;
    return values;
  }

  [[nodiscard]] const Eigen::MatrixXd& factor() const { return factor_; }
  [[nodiscard]] Index dimension() const { return factor_.cols() - 2; }
  [[nodiscard]] Index size() const override { return factor_.rows(); }
  [[nodiscard]] bool is_symmetric() const override { return true; }

  [[nodiscard]] Eigen::MatrixXd apply(const Eigen::MatrixXd& values, Orientation /*orientation*/) const override {
    return times(factor_, mix(tall_product(factor_, values)));
  }

  /// Fᵀ diag(weights) F.
  [[nodiscard]] Eigen::MatrixXd moments(const Eigen::VectorXd& weights) const {
    return tall_product(factor_, weights.asDiagonal() * factor_);
  }

  /// Σₖ Cᵢₖ² wₖ from the moments of w.
  [[nodiscard]] Eigen::VectorXd squares_from(const Eigen::MatrixXd& moments) const {
    return times(factor_, mix(mix(moments).transpose())).cwiseProduct(factor_).rowwise().sum();
  }

  [[nodiscard]] Eigen::VectorXd apply_squares(const Eigen::VectorXd& values,
                                              Orientation /*orientation*/) const override {
    return squares_from(moments(values));
  }

 private:
  Eigen::MatrixXd factor_;
};

}  // namespace ot::detail
