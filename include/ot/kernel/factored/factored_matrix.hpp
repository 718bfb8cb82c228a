// A Gibbs matrix in factors: G = (L Wᵀ)(R Wᵀ)ᵀ + S. The small matrix W and the sparse correction S may be absent.
#pragma once

#include <optional>
#include <ot/core/product.hpp>
#include <ot/cost/listed_cost.hpp>
#include <ot/kernel/factored/factor.hpp>
#include <ot/kernel/kernel.hpp>

namespace ot::detail {

struct FactoredMatrix {
  Factor left;
  Factor right;
  Eigen::MatrixXd whitener{};
  std::optional<ListedCost> correction{};  ///< Its "costs" are the entries of S.

  [[nodiscard]] FactoredMatrix transposed() const {
    return {right, left, whitener, correction ? std::optional(correction->transposed()) : std::nullopt};
  }

  /// G V.
  [[nodiscard]] Eigen::MatrixXd multiply(const Eigen::MatrixXd& values) const {
    return expand(compress(values), values);
  }

  /// The part of G V that reads R: Wᵀ W Rᵀ V.
  [[nodiscard]] Eigen::MatrixXd compress(const Eigen::MatrixXd& values) const {
    return mix(right.reduce(values.cols(), [&](Range rows, Eigen::MatrixXd& sums) {
      for (Index c = 0; c < values.cols(); ++c) right.add_transposed(rows, &values(rows.begin, c), &sums(0, c));
    }));
  }

  /// G V, given compress(V).
  [[nodiscard]] Eigen::MatrixXd expand(const Eigen::MatrixXd& compressed, const Eigen::MatrixXd& values) const {
    Eigen::MatrixXd result(left.rows(), values.cols());
    left.reduce(0, [&](Range rows, Eigen::MatrixXd&) {
      for (Index c = 0; c < values.cols(); ++c) {
        write_rows(rows, &compressed(0, c), &values(0, c), &result(rows.begin, c));
      }
    });
    return result;
  }

  /// Sets u = step(G v), given compress(v), and returns the transpose's compress(u), in one pass over L.
  [[nodiscard]] Eigen::MatrixXd turn(const Eigen::MatrixXd& compressed, const double* v, const RowStep& step,
                                     double* u) const {
    return mix(left.reduce(1, [&](Range rows, Eigen::MatrixXd& sums) {
      std::array<double, Factor::block> products{};
      write_rows(rows, compressed.data(), v, products.data());
      step(rows, products.data(), u + rows.begin);
      left.add_transposed(rows, u + rows.begin, sums.data());
    }));
  }

  /// The listed rows of L Wᵀ, or of R Wᵀ.
  [[nodiscard]] RowMatrix<double> whitened(const Factor& factor, const IndexList& rows) const {
    RowMatrix<double> picked = factor.gather(rows);
    if (whitener.size() > 0) picked = product(view(picked), view(whitener).transposed());
    return picked;
  }

 private:
  [[nodiscard]] Eigen::MatrixXd mix(const Eigen::MatrixXd& sums) const {
    return whitener.size() > 0 ? transpose_times(whitener, times(whitener, sums)) : sums;
  }

  void write_rows(Range rows, const double* compressed, const double* v, double* out) const {
    for (Index i = rows.begin; i < rows.end; ++i) {
      const Range row = correction ? correction->row(i) : Range{};
      double sum = 0;
      for (Index k = row.begin; k < row.end; ++k) sum += correction->pairs()[k].cost * v[correction->pairs()[k].col];
      out[i - rows.begin] = sum;
    }
    left.add_product(rows, compressed, out);
  }
};

}  // namespace ot::detail
