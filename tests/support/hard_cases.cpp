#include "support/hard_cases.hpp"

#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace ot::test {
namespace {

using nlohmann::json;

// JSON has no infinity or NaN, so the file spells them as strings.
double to_number(const json& value) {
  return value.is_string() ? std::stod(value.get<std::string>()) : value.get<double>();
}

// A number gives a 1×1 matrix and a list gives a column.
Eigen::MatrixXd to_matrix(const json& rows) {
  Eigen::MatrixXd matrix(rows.size(), rows.front().size());
  Eigen::Index i = 0;
  for (const json& row : rows) {
    Eigen::Index j = 0;
    for (const json& entry : row) matrix(i, j++) = to_number(entry);
    ++i;
  }
  return matrix;
}

HardCase to_case(const json& record) {
  const json& inputs = record.at("inputs");
  const json& expect = record.at("expect");
  HardCase hard{.name = record.at("name"),
                .scalar = record.at("scalar"),
                .cost_name = inputs.value("cost", ""),
                .inputs = {},
                .error = expect.value("error", ""),
                .cost = expect.value("cost", 0.0),
                .mass = expect.value("mass", 0.0),
                .rtol = expect.value("rtol", 0.0),
                .atol = expect.value("atol", 0.0)};
  for (const auto& input : inputs.items()) {
    if (input.key() != "cost") hard.inputs[input.key()] = to_matrix(input.value());
  }
  return hard;
}

}  // namespace

std::vector<HardCase> hard_cases(const std::string& solver) {
  std::vector<HardCase> cases;
  for (const json& record : json::parse(std::ifstream(OT_CASES_DIR "/hard.json"))) {
    if (record.at("solver") == solver) cases.push_back(to_case(record));
  }
  if (cases.empty()) throw std::invalid_argument("hard.json has no case for the solver " + solver);
  return cases;
}

}  // namespace ot::test
