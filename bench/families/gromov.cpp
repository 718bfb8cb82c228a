// Our side of the Gromov-Wasserstein comparison, at default settings.
#include <ot/measure/point_cloud.hpp>
#include <ot/solver/gromov/entropic_gromov.hpp>
#include <ot/solver/gromov/quantized_gromov.hpp>

#include "runner.hpp"

namespace {

using ot::bench::Job;

template <class Result>
void output_entries(const Job& job, const Result& result) {
  Eigen::MatrixX3d entries(result.plan.entries().size(), 3);
  Eigen::Index k = 0;
  for (const ot::Flow& flow : result.plan.entries()) entries.row(k++) << flow.row, flow.col, flow.mass;
  job.output("entries", entries);
  job.output("cost", result.cost);
}

template <class Solver>
void clouds(const Job& job) {
  const Eigen::MatrixXd x = job.matrix("x");
  const Eigen::MatrixXd y = job.matrix("y");
  const Eigen::VectorXd a = job.vector("a");
  const Eigen::VectorXd b = job.vector("b");
  output_entries(job, job.time([&] {
    const ot::SqEuclidean cost;
    return ot::solve(ot::GromovProblem{ot::PointCloud{ot::view(x), a}, cost, ot::PointCloud{ot::view(y), b}, cost},
                     Solver{});
  }));
}

template <class... Options>
auto between(const Eigen::MatrixXd& Cx, const Eigen::MatrixXd& Cy, const Options&... options) {
  return ot::GromovProblem{ot::Histogram<double>::uniform(Cx.rows()), ot::DenseCost{ot::view(Cx)},
                           ot::Histogram<double>::uniform(Cy.rows()), ot::DenseCost{ot::view(Cy)}, options...};
}

void matrices(const Job& job) {
  const Eigen::MatrixXd Cx = job.matrix("cx");
  const Eigen::MatrixXd Cy = job.matrix("cy");
  output_entries(job, job.time([&] { return ot::solve(between(Cx, Cy), ot::FrankWolfe{}); }));
}

void entropic(const Job& job) {
  const Eigen::MatrixXd Cx = job.matrix("cx");
  const Eigen::MatrixXd Cy = job.matrix("cy");
  const ot::EntropicGromov solver{.epsilon = job.number("epsilon")};
  const auto result = job.time([&] { return ot::solve(between(Cx, Cy), solver); });
  job.output("plan", result.plan.dense());
  job.output("cost", result.cost);
}

void graphs(const Job& job) {
  const Eigen::MatrixXd atoms = job.matrix("atoms");
  const Eigen::VectorXi sizes = job.vector<int>("sizes");
  const ot::test::Array stack = job.array("paths");
  std::vector<Eigen::MatrixXd> paths;
  for (Eigen::Index k = 0; k < sizes.size(); ++k) {
    const ot::test::Array padded = stack[k];
    paths.emplace_back(padded.matrix().topLeftCorner(sizes[k], sizes[k]));
  }
  const auto plans = job.time([&] {
    std::vector<ot::SparsePlan<double>> found;
    for (Eigen::Index p = 0; p < sizes.size(); ++p) {
      for (Eigen::Index q = p + 1; q < sizes.size(); ++q) {
        const ot::DenseCost differ{Eigen::MatrixXd::NullaryExpr(
            sizes[p], sizes[q],
            [&](Eigen::Index i, Eigen::Index j) { return atoms(p, i) == atoms(q, j) ? 0.0 : 1.0; })};
        const auto problem = between(*(paths.begin() + p), *(paths.begin() + q), ot::Fused{differ, 0.5});
        found.push_back(ot::solve(problem, ot::FrankWolfe{}).plan);
      }
    }
    return found;
  });
  Eigen::MatrixXd flattened = Eigen::MatrixXd::Zero(std::ssize(plans), atoms.cols() * atoms.cols());
  Eigen::Index k = 0;
  for (const auto& plan : plans) {
    plan.for_each([&](Eigen::Index i, Eigen::Index j, double mass) { flattened(k, i * plan.cols() + j) = mass; });
    ++k;
  }
  job.output("plans", flattened);
}

}  // namespace

int main(int argc, char** argv) {
  return ot::bench::serve(argc, argv,
                          {{"clouds", clouds<ot::FrankWolfe>},
                           {"quantized", clouds<ot::QuantizedGromov<>>},
                           {"matrices", matrices},
                           {"entropic", entropic},
                           {"graphs", graphs}});
}
