// The shared test code is tested too: a fault in it would hide faults in the library.
#include <filesystem>
#include <random>
#include <stdexcept>

#include "support/catch.hpp"
#include "support/data.hpp"
#include "support/generators.hpp"
#include "support/hard_cases.hpp"

TEST_CASE("an array survives a round trip through a .npy file, and a damaged file is refused") {
  const auto path = std::filesystem::temp_directory_path() / ("ot-" + std::to_string(std::random_device{}()) + ".npy");
  ot::test::write_npy(path, {.shape = {2, 3, 2}, .values = Eigen::VectorXd::LinSpaced(12, 0, 11)});
  const auto array = ot::test::read_npy(path);
  CHECK(array.shape == std::vector<Eigen::Index>{2, 3, 2});
  CHECK(array[1].matrix()(2, 0) == 10);

  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 1);
  CHECK_ERROR(std::runtime_error, "shorter", ot::test::read_npy(path));
  std::filesystem::resize_file(path, 3);
  CHECK_ERROR(std::runtime_error, "not a version", ot::test::read_npy(path));
  std::filesystem::remove(path);
  CHECK_ERROR(std::runtime_error, "opened", ot::test::read_npy(path));
}

TEST_CASE("integer arrays of a data set keep their values") {
  if (!ot::test::has_data("dotmark")) return;
  CHECK(ot::test::load_data("dotmark/images32")[9][2].matrix().sum() == 100000.0 * 32 * 32);
}

TEST_CASE("hard cases carry their inputs, non-finite ones too") {
  const auto cases = ot::test::hard_cases("exact");
  CHECK(cases.at(0).matrix("C")(0, 4) == 1e18);
  CHECK(cases.at(0).vector("a").size() == 6);
  CHECK(std::isinf(cases.at(2).matrix("C").maxCoeff()));
  CHECK(ot::test::hard_cases("sinkhorn").at(0).number("epsilon") == 1e-4);
  CHECK_ERROR(std::invalid_argument, "no case", ot::test::hard_cases("unknown"));
}

TEST_CASE("mixtures depend on their seed alone") {
  const auto clouds = ot::test::mixtures(30, 20, 3, 1);
  CHECK(clouds.y == ot::test::mixtures(30, 20, 3, 1).y);
  CHECK(clouds.y != ot::test::mixtures(30, 20, 3, 2).y);
  CHECK_THAT(clouds.b.sum(), WithinRel(1.0, 1e-14));
}
