// error: NetworkSimplex cannot solve KL marginals
#include <ot/measure/point_cloud.hpp>
#include <ot/solver/exact/network_simplex.hpp>

void solve_with_kl(const ot::PointCloud<double>& cloud) {
  static_cast<void>(ot::solve(ot::Problem{cloud, cloud, ot::SqEuclidean{}, ot::KL{1}}, ot::NetworkSimplex{}));
}
