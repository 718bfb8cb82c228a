// error: for Histogram measures use DenseCost or SparseCost
#include <ot/measure/histogram.hpp>
#include <ot/solve.hpp>

void solve_without_cost(const ot::Histogram<double>& histogram) {
  static_cast<void>(ot::solve(ot::Problem{histogram, histogram}));
}
