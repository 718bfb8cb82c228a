// Our side of the exact families.
#include <ot/ot.hpp>
#include <vector>

#include "runner.hpp"

namespace {

using ot::Index;
using ot::bench::Job;

// Times building the problem from the caller's arrays and solving it, then writes the plan and its certificate.
template <class MakeProblem>
void time_exact(const Job& job, const MakeProblem& make_problem) {
  const auto result = job.time([&] { return ot::solve(make_problem()); });

  Eigen::MatrixX3d entries(result.plan.entries().size(), 3);
  Index count = 0;
  for (const ot::Flow& flow : result.plan.entries()) entries.row(count++) << flow.row, flow.col, flow.mass;
  job.output("entries", entries);
  job.output("cost", result.cost);
  job.output("f", result.f);
  job.output("g", result.g);
  job.output("certified", ot::certify(make_problem(), result).optimal() ? 1 : 0);
}

template <class... Settings>
void time_clouds(const Job& job, const Settings&... settings) {
  const Eigen::MatrixXd x = job.matrix("x");
  const Eigen::MatrixXd y = job.matrix("y");
  const Eigen::VectorXd a = job.vector("a");
  const Eigen::VectorXd b = job.vector("b");
  time_exact(job, [&] { return ot::Problem{ot::PointCloud{x, a}, ot::PointCloud{y, b}, settings...}; });
}

void clouds(const Job& job) { time_clouds(job); }
void euclidean(const Job& job) { time_clouds(job, ot::Euclidean{}); }
void partial(const Job& job) { time_clouds(job, ot::SqEuclidean{}, ot::Partial{job.number("mass")}); }

void grids(const Job& job) {
  const Eigen::MatrixXd first = job.matrix("image_a");
  const Eigen::MatrixXd second = job.matrix("image_b");
  time_exact(job, [&] { return ot::Problem{ot::Grid{first}, ot::Grid{second}}; });
}

void matrix(const Job& job) {
  const Eigen::MatrixXd costs = job.matrix("c");
  const Eigen::VectorXd a = job.vector("a");
  const Eigen::VectorXd b = job.vector("b");
  time_exact(job, [&] { return ot::Problem{ot::Histogram{a}, ot::Histogram{b}, ot::DenseCost{ot::view(costs)}}; });
}

// Fills in a dense plan for each problem, as the peer does.
void batch(const Job& job) {
  const ot::test::Array costs = job.array("c");
  const Eigen::MatrixXd a = job.matrix("a").transpose();
  const Eigen::MatrixXd b = job.matrix("b").transpose();
  const Index n = a.rows();
  const Eigen::Map<const ot::RowMatrix<double>> stacked(costs.values.data(), a.size(), n);

  const auto plans = job.time([&] {
    ot::RowMatrix<double> all_plans = ot::RowMatrix<double>::Zero(a.size(), n);
    ot::Workspace<double> workspace;
    for (Index k = 0; k < a.cols(); ++k) {
      const ot::Problem problem{ot::Histogram{ot::view(a.col(k))}, ot::Histogram{ot::view(b.col(k))},
                                ot::DenseCost{ot::view(stacked.middleRows(k * n, n))}};
      const auto& result = workspace.solve(problem);
      result.plan.for_each([&](Index i, Index j, double mass) { all_plans(k * n + i, j) = mass; });
    }
    return all_plans;
  });
  job.output("plans", plans);
}

void word_movers(const Job& job) {
  const ot::RowMatrix<double> vectors = job.matrix("vectors");
  const Eigen::VectorXi words = job.vector<int>("words");
  const Eigen::VectorXi offsets = job.vector<int>("offsets");
  const Eigen::VectorXd shares = job.vector("shares");

  const auto sentence = [&](Index k) {
    const Index length = offsets[k + 1] - offsets[k];
    ot::RowMatrix<double> points(length, vectors.cols());
    for (Index w = 0; w < length; ++w) points.row(w) = vectors.row(words[offsets[k] + w]);
    return ot::PointCloud{std::move(points), shares.segment(offsets[k], length)};
  };
  job.output("costs", job.time([&] {
    Eigen::VectorXd costs((offsets.size() - 1) / 2);
    for (Index k = 0; k < costs.size(); ++k) {
      costs[k] = ot::solve(ot::Problem{sentence(2 * k), sentence(2 * k + 1), ot::Euclidean{}}).cost;
    }
    return costs;
  }));
}

}  // namespace

int main(int argc, char** argv) {
  return ot::bench::serve(argc, argv,
                          {{"clouds", clouds},
                           {"euclidean", euclidean},
                           {"partial", partial},
                           {"grids", grids},
                           {"matrix", matrix},
                           {"batch", batch},
                           {"word_movers", word_movers}});
}
