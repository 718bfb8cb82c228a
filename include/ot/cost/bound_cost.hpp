// The first seam. A cost is a description; bound to two measures it becomes an n×m matrix that is never stored, and
// that solvers read in double by entry or by tile. Bound costs share their data, so copying one is cheap.
#pragma once

#include <ot/core/error.hpp>

namespace ot {

/// The least that a user's `bind(mu, nu)` returns. The library adds the rest of BoundCost.
template <class C>
concept CostEntries = requires(const C& cost, Index i) {
  { cost(i, i) } -> std::convertible_to<double>;
};

template <class C>
concept BoundCost = CostEntries<C> && requires(const C& cost, Range range, double* out, const detail::IndexList& list) {
  { cost.rows() } -> std::same_as<Index>;
  { cost.cols() } -> std::same_as<Index>;
  // Writes C(rows.begin + r, cols.begin + c) to out[r · stride + c].
  cost.tile(range, range, out, Index{});
  // False where transposed() yields its tiles faster, as for a column-major matrix.
  { cost.reads_by_row() } -> std::same_as<bool>;
  // False where every entry is known to be finite.
  { cost.may_forbid() } -> std::same_as<bool>;
  { cost.transposed() } -> std::same_as<C>;
  // The listed rows and columns, in that order, as another bound cost.
  cost.subset(list, list);
};

/// A cost adaptor that replaces the Gibbs kernel, and so means something only to Sinkhorn.
template <class C>
concept ApproximatesKernel = C::approximates_kernel;

namespace detail {

/// One entry of a cost matrix.
struct Pair {
  std::int32_t row = 0;
  std::int32_t col = 0;
  double cost = 0;
};
using Pairs = Buffer<Pair>;

inline Pair pair_at(Index row, Index col, double cost) {
  return {static_cast<std::int32_t>(row), static_cast<std::int32_t>(col), cost};
}

inline void require_valid_cost(std::string_view owner, Index i, Index j, double value) {
  require(value > -infinity, owner, ": cost(", i, ", ", j, ") is ", value,
          ": a cost must be a number, or +inf for a forbidden pair");
}

inline void require_cost_shape(std::string_view owner, Index rows, Index cols, Index mu_size, Index nu_size) {
  require(rows == mu_size && cols == nu_size, owner, ": the cost has shape ", rows, " x ", cols,
          " but the measures have sizes ", mu_size, " and ", nu_size, ": they must agree");
}

inline void require_same_dimension(Index mu_dimension, Index nu_dimension) {
  require(mu_dimension == nu_dimension, "mu has dimension ", mu_dimension, " but nu has dimension ", nu_dimension,
          ": this cost needs points of the same dimension, one per row");
}

}  // namespace detail
}  // namespace ot
