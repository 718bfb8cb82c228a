// The entries and tiles of a bound cost with its type hidden, for code that should be compiled once for all costs.
#pragma once

#include <functional>
#include <ot/cost/bound_cost.hpp>

namespace ot::detail {

struct CostBlock {
  template <BoundCost C>
  explicit CostBlock(const C& cost)
      : entry(cost),
        tile([cost](Range rows, Range cols, double* out, Index stride) { cost.tile(rows, cols, out, stride); }) {}

  std::function<double(Index, Index)> entry;
  std::function<void(Range rows, Range cols, double* out, Index stride)> tile;
};

}  // namespace ot::detail
