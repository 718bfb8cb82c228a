// error: Quantile needs clouds or grids
#include <ot/measure/point_cloud.hpp>
#include <ot/solver/closed_form/quantile.hpp>

void solve_mismatch(const ot::PointCloud<double>& cloud) {
  static_cast<void>(
      ot::solve(ot::Problem{cloud, cloud, [](const auto& x, const auto& y) { return x.dot(y); }}, ot::Quantile{}));
}
