// Our side of the families "closed_forms" and "sliced".
#include <ot/measure/histogram.hpp>
#include <ot/measure/point_cloud.hpp>
#include <ot/solver/closed_form/gaussian_maps.hpp>
#include <ot/solver/closed_form/tree_flow.hpp>
#include <ot/solver/sliced/sliced.hpp>
#include <ot/tools/wasserstein.hpp>

#include "runner.hpp"

namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using ot::bench::Job;

/// Times `call(mu, nu)` from the caller's arrays, which the measures copy.
template <class T = double, class Call>
auto time_clouds(const Job& job, const Call& call) {
  const ot::Matrix<T> x = job.matrix<T>("x");
  const ot::Matrix<T> y = job.matrix<T>("y");
  const bool weighted = job.has("a");
  const VectorXd a = weighted ? job.vector("a") : VectorXd();
  const VectorXd b = weighted ? job.vector("b") : VectorXd();
  const auto cloud = [&](const ot::Matrix<T>& points, const VectorXd& weights) {
    return weighted ? ot::PointCloud{points, weights} : ot::PointCloud{points};
  };
  return job.time([&] { return call(cloud(x, a), cloud(y, b)); });
}

void line_distance(const Job& job) {
  job.output("cost", time_clouds(job, [](const auto& mu, const auto& nu) { return ot::wasserstein(mu, nu, 1); }));
}

void line_plan(const Job& job) {
  const auto solve = [](const auto& mu, const auto& nu) {
    return ot::solve(ot::Problem{mu, nu, ot::Euclidean{}}, ot::Quantile{});
  };
  job.output("cost", time_clouds(job, solve).cost);
}

void circle(const Job& job) {
  const ot::CircleDistance cost{1, job.number("p")};
  const auto solve = [&](const auto& mu, const auto& nu) {
    return ot::solve(ot::Problem{mu, nu, cost}, ot::Quantile{});
  };
  job.output("cost", time_clouds(job, solve).cost);
}

template <class Call>
auto time_gaussians(const Job& job, const Call& call) {
  const VectorXd mean_a = job.vector("mean_a");
  const VectorXd mean_b = job.vector("mean_b");
  const MatrixXd A = job.matrix("cov_a");
  const MatrixXd B = job.matrix("cov_b");
  return job.time([&] { return call(ot::Gaussian{mean_a, A}, ot::Gaussian{mean_b, B}); });
}

void bures(const Job& job) {
  const auto solve = [](const auto& mu, const auto& nu) { return ot::solve(ot::Problem{mu, nu}, ot::ClosedForm{}); };
  job.output("cost", time_gaussians(job, solve).cost);
}

void monge(const Job& job) {
  job.output("matrix",
             time_gaussians(job, [](const auto& mu, const auto& nu) { return ot::monge_map(mu, nu); }).matrix);
}

void tree(const Job& job) {
  const Eigen::VectorXi parents = job.vector<int>("parents");
  const VectorXd lengths = job.vector("lengths");
  const VectorXd a = job.vector("a");
  const VectorXd b = job.vector("b");
  job.output("nodes", static_cast<double>(parents.size()));
  job.output("cost", job.time([&] {
    return ot::tree_wasserstein(ot::Histogram{a}, ot::Histogram{b}, ot::TreeCost{ot::Tree{parents, lengths}});
  }));
}

template <class T>
void sliced(const Job& job) {
  const ot::Sliced solver{.projections = job.number("projections")};
  const auto result =
      time_clouds<T>(job, [&](const auto& mu, const auto& nu) { return ot::solve(ot::Problem{mu, nu}, solver); });
  job.output("cost", result.cost);
  job.output("directions", result.directions);
  job.output("slice_costs", result.slice_costs);
}

}  // namespace

int main(int argc, char** argv) {
  return ot::bench::serve(argc, argv,
                          {{"line_distance", line_distance},
                           {"line_plan", line_plan},
                           {"circle", circle},
                           {"bures", bures},
                           {"monge", monge},
                           {"tree", tree},
                           {"sliced", sliced<double>},
                           {"sliced_float", sliced<float>}});
}
