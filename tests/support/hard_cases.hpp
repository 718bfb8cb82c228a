// The cases of tests/cases/hard.json: small inputs whose answers were computed without any transport library.
#pragma once

#include <Eigen/Core>
#include <cmath>
#include <map>
#include <string>
#include <vector>

namespace ot::test {

struct HardCase {
  std::string name;
  std::string scalar;     ///< The input type: "float" or "double".
  std::string cost_name;  ///< "sqeuclidean" or "euclidean"; empty when the cost is the matrix "C".
  std::map<std::string, Eigen::MatrixXd> inputs;

  std::string error;  ///< A word of the expected error message; empty when the case has an answer.
  double cost = 0;
  double mass = 0;  ///< Given for the unbalanced cases only.
  double rtol = 0;
  double atol = 0;

  [[nodiscard]] bool has(const std::string& input) const { return inputs.contains(input); }
  [[nodiscard]] const Eigen::MatrixXd& matrix(const std::string& input) const { return inputs.at(input); }
  [[nodiscard]] Eigen::VectorXd vector(const std::string& input) const { return inputs.at(input); }
  [[nodiscard]] double number(const std::string& input) const { return inputs.at(input)(0, 0); }

  /// How far a cost may lie from the answer: `CHECK_THAT(result.cost, WithinAbs(hard.cost, hard.margin()))`.
  [[nodiscard]] double margin() const { return atol + (rtol * std::abs(cost)); }
};

/// The cases for "exact", "sinkhorn", "unbalanced_kl", "partial", "wasserstein_1d", "gaussian" or "gromov".
/// Throws if there are none.
std::vector<HardCase> hard_cases(const std::string& solver);

}  // namespace ot::test
