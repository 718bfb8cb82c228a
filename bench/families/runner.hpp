// The C++ side of bench/compare. A runner is a table of jobs: each reads its inputs, times one call and writes what
// the family's `assess` needs. Inputs and outputs pass through a folder of .npy files.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <limits>
#include <map>
#include <string>
#include <utility>

#include "support/npy.hpp"

namespace ot::bench {

class Job {
 public:
  Job(std::filesystem::path folder, double repeat_seconds)
      : folder_(std::move(folder)), repeat_seconds_(repeat_seconds) {
    std::filesystem::create_directory(folder_ / "outputs");
  }

  [[nodiscard]] bool has(const std::string& name) const { return std::filesystem::exists(input_path(name)); }
  [[nodiscard]] test::Array array(const std::string& name) const { return test::read_npy(input_path(name)); }
  [[nodiscard]] double number(const std::string& name) const { return array(name).values(0); }

  template <class Scalar = double>
  [[nodiscard]] Eigen::VectorX<Scalar> vector(const std::string& name) const {
    return array(name).values.cast<Scalar>();
  }

  template <class Scalar = double>
  [[nodiscard]] Eigen::MatrixX<Scalar> matrix(const std::string& name) const {
    const test::Array input = array(name);
    return input.matrix().cast<Scalar>();
  }

  /// Repeats `call` until the row's time is spent, as the peers' side does. Writes the time of the fastest call and
  /// the peak memory of the process meanwhile, and returns the last result.
  template <class Call>
  auto time(const Call& call) const {
    using Clock = std::chrono::steady_clock;
    using Seconds = std::chrono::duration<double>;
    reset_peak_memory();
    double fastest = std::numeric_limits<double>::max();
    const auto deadline = Clock::now() + Seconds(repeat_seconds_);
    while (true) {
      const auto start = Clock::now();
      auto result = call();
      const auto end = Clock::now();
      keep(result);
      fastest = std::min(fastest, Seconds(end - start).count());
      if (end >= deadline) {
        output("peak_bytes", peak_memory());
        output("seconds", fastest);
        return result;
      }
    }
  }

  void output(const std::string& name, double value) const {
    write(name, {.shape = {}, .values = Eigen::VectorXd::Constant(1, value)});
  }

  /// A column vector arrives in Python with one axis, and anything else with two.
  template <class Derived>
  void output(const std::string& name, const Eigen::DenseBase<Derived>& values) const {
    test::Array array{.shape = {values.rows(), values.cols()}, .values = Eigen::VectorXd(values.size())};
    Eigen::Map<test::RowMajorMatrix>(array.values.data(), values.rows(), values.cols()) =
        values.derived().template cast<double>();
    if constexpr (Derived::ColsAtCompileTime == 1) array.shape.pop_back();
    write(name, array);
  }

 private:
  // Stops the compiler from dropping a call whose result is about to be discarded.
  template <class Result>
  static void keep(const Result& result) {
    asm volatile("" : : "r"(&result) : "memory");
  }

  // Reading the inputs takes temporary copies, which are not the solver's.
  static void reset_peak_memory() { std::ofstream("/proc/self/clear_refs") << "5"; }

  static double peak_memory() {
    std::ifstream status("/proc/self/status");
    std::string word;
    while (status >> word && word != "VmHWM:") {
    }
    double kibibytes = 0;
    status >> kibibytes;
    return 1024 * kibibytes;
  }

  [[nodiscard]] std::filesystem::path input_path(const std::string& name) const { return folder_ / (name + ".npy"); }

  void write(const std::string& name, const test::Array& array) const {
    test::write_npy(folder_ / "outputs" / (name + ".npy"), array);
  }

  std::filesystem::path folder_;
  double repeat_seconds_;
};

/// The body of a runner's `main`.
inline int serve(int argc, char** argv, const std::map<std::string, void (*)(const Job&)>& jobs) {
  if (argc != 4 || !jobs.contains(argv[1])) {
    std::cerr << "usage: " << argv[0] << " JOB FOLDER REPEAT_SECONDS, where JOB is one of:";
    for (const auto& job : jobs) std::cerr << ' ' << job.first;
    std::cerr << '\n';
    return 2;
  }
  try {
    jobs.at(argv[1])(Job(argv[2], std::stod(argv[3])));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << argv[1] << ": " << error.what() << '\n';
    return 1;
  }
}

}  // namespace ot::bench
