// error: FrankWolfe cannot solve KL marginals
#include <ot/measure/point_cloud.hpp>
#include <ot/solver/gromov/frank_wolfe.hpp>

void solve_with_kl(const ot::PointCloud<double>& cloud) {
  const ot::GromovProblem problem{cloud, ot::SqEuclidean{}, cloud, ot::SqEuclidean{}, ot::KL{1}};
  static_cast<void>(ot::solve(problem, ot::FrankWolfe{}));
}
