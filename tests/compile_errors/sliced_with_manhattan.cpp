// error: Sliced needs clouds or grids
#include <ot/measure/point_cloud.hpp>
#include <ot/solver/sliced/sliced.hpp>

void solve_mismatch(const ot::PointCloud<double>& cloud) {
  static_cast<void>(ot::solve(ot::Problem{cloud, cloud, ot::Manhattan{}}, ot::Sliced{}));
}
