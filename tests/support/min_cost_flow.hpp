// Exact transport by successive shortest paths in long double: slow, short, and unrelated to the library's simplex.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace ot::test {

/// Moves `mass` at the least cost, with row sums up to a and column sums up to b; +inf if that cannot be done. It stops
/// early once a unit costs `ceiling` or more, and charges that for the rest.
inline double min_cost_flow(const Eigen::MatrixXd& C, const Eigen::VectorXd& a, const Eigen::VectorXd& b, double mass,
                            double ceiling = std::numeric_limits<double>::infinity()) {
  using Long = long double;
  using Vector = Eigen::Matrix<Long, Eigen::Dynamic, 1>;
  constexpr Long unreached = std::numeric_limits<Long>::infinity();
  const Eigen::Index n = C.rows();
  const Eigen::Index m = C.cols();
  Eigen::Matrix<Long, Eigen::Dynamic, Eigen::Dynamic> P = decltype(P)::Zero(n, m);
  Vector supply = a.cast<Long>();
  Vector demand = b.cast<Long>();
  Long left = mass;
  Long total = 0;
  while (left > 1e-14L * mass) {
    Vector row = supply.unaryExpr([&](Long s) { return s > 0 ? 0 : unreached; });
    Vector col = Vector::Constant(m, unreached);
    Eigen::VectorX<Eigen::Index> via_col = decltype(via_col)::Constant(n, -1);
    Eigen::VectorX<Eigen::Index> via_row(m);
    for (bool changed = true; changed;) {
      changed = false;
      const auto relax = [&](Long value, Long step, Long& known, Eigen::Index& via, Eigen::Index from) {
        if (!(value + step + 1e-17L * (std::abs(value) + std::abs(step)) < known)) return;
        known = value + step;
        via = from;
        changed = true;
      };
      for (Eigen::Index k = 0; k < n * m; ++k) {
        const Eigen::Index i = k % n;
        const Eigen::Index j = k / n;
        if (row[i] < unreached && C(i, j) < unreached) relax(row[i], C(i, j), col[j], via_row[j], i);
        if (col[j] < unreached && P(i, j) > 0) relax(col[j], -C(i, j), row[i], via_col[i], j);
      }
    }
    Eigen::Index end = 0;
    const Long price = (demand.array() > 0).select(col, unreached).minCoeff(&end);
    if (price >= ceiling) return static_cast<double>(total + left * ceiling);
    Long amount = std::min(left, demand[end]);
    Eigen::Index i = via_row[end];
    for (; via_col[i] >= 0; i = via_row[via_col[i]]) amount = std::min(amount, P(i, via_col[i]));
    amount = std::min(amount, supply[i]);
    supply[i] -= amount;
    demand[end] -= amount;
    for (Eigen::Index j = end; j >= 0; j = via_col[via_row[j]]) {
      P(via_row[j], j) += amount;
      if (via_col[via_row[j]] >= 0) P(via_row[j], via_col[via_row[j]]) -= amount;
    }
    total += amount * price;
    left -= amount;
  }
  return static_cast<double>(total);
}

/// The matrix of cost(xᵢ, yⱼ), for a function of two row vectors.
template <class Cost>
Eigen::MatrixXd cost_matrix(const Eigen::MatrixXd& x, const Eigen::MatrixXd& y, const Cost& cost) {
  return Eigen::MatrixXd::NullaryExpr(x.rows(), y.rows(),
                                      [&](Eigen::Index i, Eigen::Index j) { return cost(x.row(i), y.row(j)); });
}

}  // namespace ot::test
