// Solves a problem whose answer is known: moving a cloud by (3, 4) costs 25.
#include <cmath>
#include <iostream>
#include <ot/ot.hpp>

bool refuses_negative_weights();

int main() {
  const Eigen::MatrixXd X = Eigen::MatrixXd::Random(200, 2);
  const Eigen::MatrixXd Y = X.rowwise() + Eigen::RowVector2d(3, 4);
  const double cost = ot::solve(ot::Problem{ot::PointCloud{X}, ot::PointCloud{Y}}).cost;
  std::cout << "cost " << cost << '\n';
  return std::abs(cost - 25) < 1e-9 && refuses_negative_weights() ? 0 : 1;
}
