// Preconditioned conjugate gradients for a symmetric system that is positive, or at least semi-definite and consistent.
#pragma once

#include <ot/core/scalar.hpp>
#include <utility>

namespace ot::detail {

struct LinearSolution {
  Eigen::VectorXd x;
  Index iterations = 0;
  double error = 0;  ///< The preconditioned norm of the residual, over that of the right side.
};

template <std::invocable<Eigen::VectorXd> Multiply, std::invocable<Eigen::VectorXd> Precondition>
LinearSolution conjugate_gradients(const Multiply& multiply, const Precondition& precondition, Eigen::VectorXd residual,
                                   double tolerance, Index most_iterations) {
  LinearSolution solution{Eigen::VectorXd::Zero(residual.size())};
  Eigen::VectorXd direction = precondition(residual);
  double energy = residual.dot(direction);
  const double first_energy = energy;
  for (; solution.iterations < most_iterations && energy > tolerance * tolerance * first_energy;
       ++solution.iterations) {
    const Eigen::VectorXd image = multiply(direction);
    const double curvature = direction.dot(image);
    if (!(curvature > 0)) break;
    solution.x += energy / curvature * direction;
    residual -= energy / curvature * image;
    const Eigen::VectorXd preconditioned = precondition(residual);
    const double before = std::exchange(energy, residual.dot(preconditioned));
    direction = preconditioned + energy / before * direction;
  }
  solution.error = energy == 0 ? 0 : std::sqrt(std::abs(energy / first_energy));
  return solution;
}

}  // namespace ot::detail
