// Our side of regularised.py.
#include <ot/solver/entropic/greenkhorn.hpp>
#include <ot/solver/regularised/squared_l2.hpp>
#include <ot/solver/unbalanced/unbalanced_simplex.hpp>

#include "runner.hpp"

namespace {

using ot::bench::Job;

template <class Solver, class Cost = ot::SqEuclidean, class Rule = ot::Balanced>
auto time_clouds(const Job& job, const Solver& solver, const Cost& cost = {}, const Rule& rule = {}) {
  const Eigen::MatrixXd x = job.matrix("x");
  const Eigen::MatrixXd y = job.matrix("y");
  const Eigen::VectorXd a = job.vector("a");
  const Eigen::VectorXd b = job.vector("b");
  return job.time(
      [&] { return ot::solve(ot::Problem{ot::PointCloud{x, a}, ot::PointCloud{y, b}, cost, rule}, solver); });
}

ot::Sinkhorn<> sinkhorn(const Job& job) { return {.epsilon = job.number("epsilon")}; }

template <class Result>
void output_potentials(const Job& job, const Result& result) {
  job.output("f", result.f);
  job.output("g", result.g);
}

void greenkhorn(const Job& job) {
  job.output("plan", time_clouds(job, ot::Greenkhorn{.epsilon = job.number("epsilon")}).plan.dense());
}

void nystrom(const Job& job) {
  output_potentials(job, time_clouds(job, sinkhorn(job), ot::Nystrom{ot::SqEuclidean{}, {.rank = 100}}));
}

void log_inner(const Job& job) {
  // Row-major, as the peer gets them.
  const ot::RowMatrix<double> Phi = job.matrix("phi");
  const ot::RowMatrix<double> Psi = job.matrix("psi");
  const Eigen::VectorXd a = job.vector("a");
  const Eigen::VectorXd b = job.vector("b");
  output_potentials(job, job.time([&] {
    const ot::LogInnerCost cost{ot::view(Phi), ot::view(Psi)};
    return ot::solve(ot::Problem{ot::Histogram{a}, ot::Histogram{b}, cost}, sinkhorn(job));
  }));
}

void squared_l2(const Job& job) {
  const ot::SquaredL2 solver{.weight = job.number("weight"), .tolerance = job.number("tolerance")};
  job.output("plan", time_clouds(job, solver).plan.dense());
}

void unbalanced(const Job& job) {
  const auto result = time_clouds(job, ot::UnbalancedSimplex{}, ot::SqEuclidean{}, ot::KL{job.number("rho")});
  job.output("plan", result.plan.dense());
  output_potentials(job, result);
}

}  // namespace

int main(int argc, char** argv) {
  return ot::bench::serve(argc, argv,
                          {{"greenkhorn", greenkhorn},
                           {"nystrom", nystrom},
                           {"log_inner", log_inner},
                           {"squared_l2", squared_l2},
                           {"unbalanced", unbalanced}});
}
