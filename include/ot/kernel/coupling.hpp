// The matrix Pᵢⱼ = aᵢ bⱼ exp((fᵢ + gⱼ − Cᵢⱼ)/ε) as an immutable operator in double. A kernel hands one over when its
// potentials are final, and a ScaledPlan holds it.
#pragma once

#include <functional>
#include <ot/core/scalar.hpp>

namespace ot::detail {

/// Writes entry (rows.begin + r, cols.begin + c) of a matrix to out[r · stride + c].
using TileFunction = std::function<void(Range rows, Range cols, double* out, Index stride)>;

/// Gets (i, j, Pᵢⱼ).
using EntryVisitor = std::function<void(Index, Index, double)>;

struct CouplingSums {
  Eigen::VectorXd rows;
  Eigen::VectorXd cols;
  double cost = 0;  ///< ⟨C, P⟩, where the kernel has it.
};

class Coupling {
 public:
  Coupling(Index rows, Index cols) : rows_(rows), cols_(cols) {}
  Coupling(const Coupling&) = delete;
  Coupling& operator=(const Coupling&) = delete;
  virtual ~Coupling() = default;

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }

  /// P V or Pᵀ V.
  [[nodiscard]] virtual Eigen::MatrixXd multiply(const Eigen::MatrixXd& values, Orientation orientation) const = 0;

  [[nodiscard]] virtual CouplingSums sums() const {
    return {.rows = multiply(Eigen::VectorXd::Ones(cols_), Orientation::plain),
            .cols = multiply(Eigen::VectorXd::Ones(rows_), Orientation::transposed)};
  }

  /// Visits the entries that are not zero, on one thread.
  virtual void for_each(const EntryVisitor& visit) const {
    for (Index first = 0; first < cols_; first += 32) {
      const Index count = std::min<Index>(32, cols_ - first);
      const Eigen::MatrixXd strip =
          multiply(Eigen::MatrixXd::Identity(cols_, cols_).middleCols(first, count), Orientation::plain);
      for (Index c = 0; c < count; ++c) {
        for (Index i = 0; i < rows_; ++i) {
          if (strip(i, c) != 0) visit(i, first + c, strip(i, c));
        }
      }
    }
  }

 private:
  Index rows_;
  Index cols_;
};

/// How a kernel numbers the atoms of a problem. An empty list keeps the caller's order.
struct Layout {
  IndexList rows;           ///< The caller's index of each row of the kernel.
  IndexList cols;           ///< The caller's index of each column.
  bool transposed = false;  ///< The rows of the kernel are the atoms of nu.
};

/// Rows in the caller's order, put in the kernel's.
template <class Values>
Values to_kernel_order(const Values& values, const IndexList& order) {
  if (order.empty()) return values;
  Values result(values.rows(), values.cols());
  for (Index c = 0; c < values.cols(); ++c) {
    for (Index k = 0; k < order.size(); ++k) result(k, c) = values(order[k], c);
  }
  return result;
}

/// Rows in the kernel's order, put in the caller's.
template <class Values>
Values to_caller_order(const Values& values, const IndexList& order) {
  if (order.empty()) return values;
  Values result(values.rows(), values.cols());
  for (Index c = 0; c < values.cols(); ++c) {
    for (Index k = 0; k < order.size(); ++k) result(order[k], c) = values(k, c);
  }
  return result;
}

}  // namespace ot::detail
