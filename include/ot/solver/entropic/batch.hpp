// Many pairs of histograms on one cost. Where the Gibbs matrix can be shared, groups of problems sweep in step, and
// each half of a sweep is one matrix product.
#pragma once

#include <deque>
#include <ot/kernel/shared_gibbs.hpp>
#include <ot/measure/histogram.hpp>
#include <ot/solver/entropic/sinkhorn.hpp>
#include <span>

namespace ot {
namespace detail {

/// One problem of a batch.
struct BatchMember {
  MarginalPolicy policy;
  KernelRequest request;
  Driver driver;
  std::unique_ptr<SharedKernel> kernel{};
  std::optional<Dual> dual{};

  [[nodiscard]] bool is_settled() const { return driver.interrupted() || dual->error() <= dual->precision().goal(); }
};

/// Evaluates the duals of up to SharedGibbs::width members.
inline void evaluate_together(const SharedGibbs& gibbs, const Buffer<BatchMember*>& members) {
  SharedGibbs::Bundle columns = SharedGibbs::Bundle::Zero(members[0]->request.b.size(), SharedGibbs::width);
  SharedGibbs::Bundle rows;
  for (Index k = 0; k < members.size(); ++k) {
    const Eigen::VectorXd& v = members[k]->dual->begin_sweep();
    columns.col(k) = members[k]->kernel->col_scalings().cwiseProduct(v);
  }
  gibbs.multiply(columns, Orientation::plain, rows);
  Eigen::VectorXd u(rows.rows());
  for (Index k = 0; k < members.size(); ++k) {
    const Eigen::VectorXd sums = members[k]->kernel->row_scalings().cwiseProduct(rows.col(k));
    members[k]->dual->scale_rows({0, u.size()}, sums.data(), u.data());
    rows.col(k) = members[k]->kernel->row_scalings().cwiseProduct(u);
  }
  gibbs.multiply(rows, Orientation::transposed, columns);
  for (Index k = 0; k < members.size(); ++k) {
    members[k]->dual->column_products() = members[k]->kernel->col_scalings().cwiseProduct(columns.col(k));
    members[k]->dual->end_sweep();
  }
}

/// Sweeps the members in step until they settle, or until so few are left that they are faster alone.
template <Acceleration A>
void sweep_in_step(const std::shared_ptr<const SharedGibbs>& gibbs, std::span<BatchMember> members, double epsilon,
                   const A& acceleration) {
  Buffer<BatchMember*> active;
  std::deque<decltype(acceleration.start())> states;
  for (BatchMember& member : members) {
    member.kernel = std::make_unique<SharedKernel>(gibbs, member.request.a, member.request.b);
    Precision precision = Precision::needed_for(member.driver.tolerance());
    precision.single = false;
    member.dual.emplace(*member.kernel, member.policy, epsilon, precision,
                        Eigen::VectorXd::Zero(member.request.b.size()));
    states.push_back(acceleration.start());
    active.push_back(&member);
  }
  for (Index sweep = 0;; ++sweep) {
    evaluate_together(*gibbs, active);
    std::erase_if(active, [](const BatchMember* member) { return member->is_settled(); });
    if (sweep >= 30 * active.size()) return;
    for (BatchMember* member : active) {
      member->driver.proceed(record_of(*member->dual));
      states[static_cast<std::size_t>(member - members.data())].advance(*member->dual);
    }
  }
}

template <Acceleration A>
auto acceleration_in_step(const A& acceleration) {
  if constexpr (std::same_as<A, AutoAcceleration>) {
    return Anderson{};
  } else {
    return acceleration;
  }
}

/// Column k as a measure; a single column serves every k.
template <DenseExpression Weights>
auto histogram_at(const char* name, const Weights& weights, Index k, Index size) {
  require(weights.rows() == size, "solve_batch: ", name, " has ", weights.rows(), " rows but the measure has size ",
          size, ": give one histogram per column");
  try {
    return Histogram{weights.col(weights.cols() == 1 ? 0 : k)};
  } catch (const InvalidInput& error) {
    reject("solve_batch: column ", k, " of ", name, ": ", error.what());
  }
}

}  // namespace detail

/// Solves `problem` once per column, with the weights of its measures replaced by the columns of A and B. Either may
/// have a single column, which all share. A Relative ε is resolved once, on the problem's own weights.
template <DiscreteProblem P, DenseExpression Sources, DenseExpression Targets, Acceleration Accelerate>
[[nodiscard]] auto solve_batch(const P& problem, const Sources& A, const Targets& B,
                               const Sinkhorn<Accelerate>& solver) {
  using namespace detail;
  using Scalar = std::common_type_t<typename P::Scalar, RealOf<Sources>, RealOf<Targets>>;
  const Index count = A.cols() == 1 ? B.cols() : A.cols();
  require(B.cols() == 1 || B.cols() == count, "solve_batch: A has ", A.cols(), " columns but B has ", B.cols(),
          ": they must agree, or one must have a single column");
  const auto cost = problem.bound_cost();
  const EpsilonRange epsilon = resolve_epsilon(solver.epsilon, cost, problem.mu.masses(), problem.nu.masses());
  Buffer<BatchMember> members;
  for (Index k = 0; k < count; ++k) {
    const Problem part{histogram_at("A", A, k, cost.rows()), histogram_at("B", B, k, cost.cols()), SqEuclidean{},
                       problem.marginals};
    const MarginalPolicy policy = marginal_policy(part.marginals, part.mu, part.nu);
    members.push_back({policy, kernel_request(part, policy, epsilon.target, solver.memory),
                       Driver{"Sinkhorn", solver, default_tolerance<Scalar>, default_sweep_limit}});
  }
  const bool share = count >= 4 && !has_structured_kernel(cost);
  const auto gibbs = share ? SharedGibbs::make(PanelCost(cost), epsilon.target, members[0].request.memory) : nullptr;

  Buffer<std::optional<Result<ScaledPlan<Scalar>>>> results(count);
  const auto finish = [&](BatchMember& member) {
    if (gibbs && member.is_settled()) {
      SinkhornLoop loop(solver.acceleration, member.policy, 0, member.driver);
      const KernelSetup setup{
          .kernel = std::move(member.kernel), .epsilon = epsilon, .transposed_cost = PanelCost(cost.transposed()).tile};
      return sinkhorn_result<Scalar>(loop.finish(*member.dual), setup, member.request, member.driver);
    }
    const KernelSetup setup = make_kernel(cost, member.request);
    const MarginalPolicy policy = setup.layout.transposed ? member.policy.transposed() : member.policy;
    SinkhornLoop loop(solver.acceleration, policy, epsilon.easy, member.driver);
    const Eigen::VectorXd start =
        gibbs ? column_start(member.dual->f(), member.dual->g, setup, policy) : Eigen::VectorXd();
    return sinkhorn_result<Scalar>(loop.solve(*setup.kernel, epsilon.target, start, false), setup, member.request,
                                   member.driver);
  };
  // A callback is never called from two threads at once.
  const double work = solver.progress ? 0 : 10 * static_cast<double>(cost.rows() * cost.cols());
  parallel_ranges(count, gibbs ? SharedGibbs::width : 1, work, [&](Range group) {
    if (gibbs) {
      sweep_in_step(gibbs, {&members[group.begin], static_cast<std::size_t>(group.size())}, epsilon.target,
                    acceleration_in_step(solver.acceleration));
    }
    for (Index k = group.begin; k < group.end; ++k) {
      results[k] = finish(members[k]);
      members[k].dual.reset();
    }
  });
  std::vector<Result<ScaledPlan<Scalar>>> solved;
  for (auto& result : results) solved.push_back(std::move(*result));
  return solved;
}

}  // namespace ot
