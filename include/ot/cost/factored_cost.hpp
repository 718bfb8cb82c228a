// The bound form of the costs link(⟨Aᵢ, Bⱼ⟩), which two thin factors describe.
#pragma once

#include <ot/core/simd_vector.hpp>
#include <ot/cost/axis_sums.hpp>
#include <ot/cost/bound_cost.hpp>

namespace ot::detail {

/// A Link has `forbids`, which says whether it can be infinite, and of(inner product) for numbers and for packs.
template <class Link>
class FactoredCost {
 public:
  FactoredCost(Points left, Points right) : left_(std::move(left)), right_(std::move(right)) {}

  [[nodiscard]] Index rows() const { return left_.size(); }
  [[nodiscard]] Index cols() const { return right_.size(); }
  [[nodiscard]] Index rank() const { return left_.dimension(); }
  [[nodiscard]] const Points& left() const { return left_; }
  [[nodiscard]] const Points& right() const { return right_; }
  [[nodiscard]] static bool reads_by_row() { return true; }
  [[nodiscard]] static bool may_forbid() { return Link::forbids; }

  double operator()(Index i, Index j) const { return Link::of(simd::dot(left_.point(i), right_.point(j), rank())); }

  void tile(Range rows, Range cols, double* out, Index stride) const {
    const auto term = [](double x, simd::Doubles y) { return x * y; };
    const auto finish = [](simd::Doubles sum) { return Link::of(sum); };
    AxisSums{left_, right_, term, finish}.tile(rows, cols, out, stride);
  }

  [[nodiscard]] FactoredCost transposed() const { return {right_, left_}; }

  [[nodiscard]] FactoredCost subset(const IndexList& rows, const IndexList& cols) const {
    return {left_.subset(rows), right_.subset(cols)};
  }

 private:
  Points left_;
  Points right_;
};

/// What the costs that are given as two factors share.
template <Real T>
class Factors {
 public:
  using Scalar = T;

  [[nodiscard]] const SharedMatrix<T>& left() const { return left_; }
  [[nodiscard]] const SharedMatrix<T>& right() const { return right_; }
  [[nodiscard]] Index rank() const { return left_.cols(); }

 protected:
  Factors(std::string_view owner, SharedMatrix<T> left, SharedMatrix<T> right)
      : left_(std::move(left)), right_(std::move(right)) {
    require(left_.cols() == right_.cols() && rank() > 0, owner, ": the factors have ", left_.cols(), " and ",
            right_.cols(), " columns: they need the same number, at least 1, and one row per atom");
  }

  template <class Link>
  [[nodiscard]] FactoredCost<Link> linked() const {
    return {Points(left_.map().template cast<double>()), Points(right_.map().template cast<double>())};
  }

 private:
  SharedMatrix<T> left_;
  SharedMatrix<T> right_;
};

}  // namespace ot::detail
