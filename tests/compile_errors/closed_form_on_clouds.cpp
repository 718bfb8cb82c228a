// error: ClosedForm needs two Gaussians
#include <ot/measure/point_cloud.hpp>
#include <ot/solver/closed_form/closed_form.hpp>

void solve_mismatch(const ot::PointCloud<double>& cloud) {
  static_cast<void>(ot::solve(ot::Problem{cloud, cloud}, ot::ClosedForm{}));
}
