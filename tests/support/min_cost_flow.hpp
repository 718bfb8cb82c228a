// Exact transport by successive shortest paths in long double: slow, short, and unrelated to the library's simplex.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace ot::test {

/// Bellman-Ford from the rows with supply left, forward along allowed pairs and back along those that carry flow.
struct ShortestPaths {
  using Long = long double;
  static constexpr Long unreached = std::numeric_limits<Long>::infinity();

  Eigen::VectorX<Long> row, col;
  Eigen::VectorX<Eigen::Index> via_col, via_row;

  ShortestPaths(const Eigen::MatrixXd& C, const Eigen::MatrixX<Long>& P, const Eigen::VectorX<Long>& supply)
      : row(supply.unaryExpr([](Long left) { return left > 0 ? 0 : unreached; })),
        col(Eigen::VectorX<Long>::Constant(C.cols(), unreached)),
        via_col(Eigen::VectorX<Eigen::Index>::Constant(C.rows(), -1)),
        via_row(C.cols()) {
    for (bool changed = true; changed;) {
      changed = false;
      const auto relax = [&](Long value, Long step, Long& known, Eigen::Index& via, Eigen::Index from) {
        if (!(value + step + 1e-17L * (std::abs(value) + std::abs(step)) < known)) return;
        known = value + step;
        via = from;
        changed = true;
      };
      for (Eigen::Index k = 0; k < C.size(); ++k) {
        const Eigen::Index i = k % C.rows();
        const Eigen::Index j = k / C.rows();
        if (row[i] < unreached && C(i, j) < unreached) relax(row[i], C(i, j), col[j], via_row[j], i);
        if (col[j] < unreached && P(i, j) > 0) relax(col[j], -C(i, j), row[i], via_col[i], j);
      }
    }
  }
};

/// Moves `mass` at the least cost, with row sums up to a and column sums up to b; +inf if that cannot be done. It stops
/// early once a unit costs `ceiling` or more, and charges that for the rest.
inline double min_cost_flow(const Eigen::MatrixXd& C, const Eigen::VectorXd& a, const Eigen::VectorXd& b, double mass,
                            double ceiling = std::numeric_limits<double>::infinity()) {
  using Long = ShortestPaths::Long;
  Eigen::MatrixX<Long> P = Eigen::MatrixX<Long>::Zero(C.rows(), C.cols());
  Eigen::VectorX<Long> supply = a.cast<Long>();
  Eigen::VectorX<Long> demand = b.cast<Long>();
  Long left = mass;
  Long total = 0;
  while (left > 1e-14L * mass) {
    const auto [row, col, via_col, via_row] = ShortestPaths(C, P, supply);
    Eigen::Index end = 0;
    const Long price = (demand.array() > 0).select(col, ShortestPaths::unreached).minCoeff(&end);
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
