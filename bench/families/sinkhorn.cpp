// Our side of the Sinkhorn rows.
#include <ot/measure/point_cloud.hpp>
#include <ot/solver/entropic/batch.hpp>
#include <ot/tools/sinkhorn_divergence.hpp>

#include "runner.hpp"

namespace {

using ot::bench::Job;

ot::Sinkhorn<> solver_of(const Job& job) {
  return {.epsilon = job.number("epsilon"), .tolerance = job.number("tolerance")};
}

/// Times the solve of the problem that `pose` builds from the caller's data.
template <class Pose>
void time_solve(const Job& job, const Pose& pose, const ot::Sinkhorn<>& solver) {
  const auto result = job.time([&] { return ot::solve(pose(), solver); });
  job.output("f", result.f);
  job.output("g", result.g);
  job.output("row_sums", result.plan.row_sums());
  job.output("col_sums", result.plan.col_sums());
}

template <class Scalar = double>
struct Clouds {
  explicit Clouds(const Job& job)
      : x(job.matrix<Scalar>("x")),
        y(job.matrix<Scalar>("y")),
        a(job.vector<Scalar>("a")),
        b(job.vector<Scalar>("b")) {}

  template <class Rule = ot::Balanced>
  auto problem(Rule rule = {}) const {
    return ot::Problem{ot::PointCloud{x, a}, ot::PointCloud{y, b}, ot::SqEuclidean{}, rule};
  }

  Eigen::MatrixX<Scalar> x, y;
  Eigen::VectorX<Scalar> a, b;
};

template <class Scalar>
void clouds(const Job& job) {
  const Clouds<Scalar> data(job);
  time_solve(job, [&] { return data.problem(); }, solver_of(job));
}

void unbalanced(const Job& job) {
  const Clouds data(job);
  const ot::KL rule{job.number("rho")};
  time_solve(job, [&] { return data.problem(rule); }, solver_of(job));
}

void matrix(const Job& job) {
  const Eigen::MatrixXd cost = job.matrix("cost");
  const Eigen::VectorXd a = job.vector("a");
  const Eigen::VectorXd b = job.vector("b");
  const auto pose = [&] { return ot::Problem{ot::Histogram{a}, ot::Histogram{b}, ot::DenseCost{ot::view(cost)}}; };
  time_solve(job, pose, solver_of(job));
}

void grids(const Job& job) {
  const Eigen::MatrixXd a = job.matrix("a");
  const Eigen::MatrixXd b = job.matrix("b");
  time_solve(job, [&] { return ot::Problem{ot::Grid{a}, ot::Grid{b}}; }, solver_of(job));
}

/// Stores nothing, and reports the rate of the last sweep.
void streamed(const Job& job) {
  const Clouds<float> data(job);
  std::vector<double> times;
  ot::Sinkhorn solver = solver_of(job);
  solver.memory = 0;
  solver.progress = [&](const ot::Iteration& record) { times.push_back(record.seconds); };
  time_solve(job, [&] { return data.problem(); }, solver);
  job.output("pairs_per_second", static_cast<double>(data.a.size() * data.b.size()) / (times.back() - times.end()[-2]));
}

void divergence(const Job& job) {
  const Clouds data(job);
  const ot::Sinkhorn solver = solver_of(job);
  job.output("divergence", job.time([&] { return ot::sinkhorn_divergence(data.problem(), solver); }).objective);
}

void batch(const Job& job) {
  const Eigen::MatrixXd cost = job.matrix("cost");
  const Eigen::VectorXd a = job.vector("a");
  const Eigen::MatrixXd targets = job.matrix("targets");
  const ot::Sinkhorn solver = solver_of(job);
  const auto results = job.time([&] {
    const ot::Problem problem{ot::Histogram{a}, ot::Histogram{targets.col(0)}, ot::DenseCost{ot::view(cost)}};
    return ot::solve_batch(problem, a, targets, solver);
  });
  Eigen::MatrixXd f(a.size(), targets.cols());
  Eigen::MatrixXd g(targets.rows(), targets.cols());
  Eigen::Index column = 0;
  for (const auto& result : results) {
    f.col(column) = result.f;
    g.col(column++) = result.g;
  }
  job.output("f", f);
  job.output("g", g);
}

}  // namespace

int main(int argc, char** argv) {
  return ot::bench::serve(argc, argv,
                          {{"clouds", clouds<double>},
                           {"float_clouds", clouds<float>},
                           {"unbalanced", unbalanced},
                           {"matrix", matrix},
                           {"grids", grids},
                           {"streamed", streamed},
                           {"divergence", divergence},
                           {"batch", batch}});
}
