// Finds the basin to descend in: many starts on the coarsest copy of the instance, of which fewer and fewer are carried
// up to the finer ones.
#pragma once

#include <ot/solver/gromov/origins.hpp>

namespace ot::detail {

struct SearchSettings {
  Index starts = 0;  ///< 0 leaves the number to the size of the instance.
  std::uint64_t seed = 0;
  double seconds = infinity;
};

/// A plan without distortion, if pairing off the atoms by their eccentricity gives one, as it does for a shuffled copy
/// of a space without symmetries.
inline std::optional<Flows> obvious_isometry(const Instance& instance) {
  const FactoredGradient& product = instance.product;
  if (!instance.is_balanced() || instance.rows() != instance.cols() || !instance.features.never_negative()) return {};
  const bool square = instance.distortion.is_square_loss();
  if (square && std::abs(product.rows.sum() - product.cols.sum()) > 1e-9 * product.rows.sum()) return {};
  const auto eccentricities = [&](const Space& space, const Eigen::VectorXd& weights) {
    return space.costs->apply_squares(weights, Orientation::plain);
  };
  Flows plan = match_in_order(instance, eccentricities(instance.distortion.x, instance.a()),
                              eccentricities(instance.distortion.y, instance.b()));
  if (cost_of(instance, plan) > instance.noise()) return {};
  return plan;
}

class BasinSearch {
 public:
  BasinSearch(const Ladder& ladder, const SearchSettings& settings) : settings_(settings), ladder_(&ladder) {}

  /// The best start for that rung.
  Origin best_on(Index last) {
    Index rung = ladder_->coarsest();
    const Origins origins(at(rung), ladder_->axes(rung), settings_.seed);
    descend(rung, start_count(), [&](Index number) { return origins[number]; });
    for (; rung > last; --rung) {
      keep_best(survivors(at(rung - 1)), rung);
      Buffer<Origin> lifted;
      for (const Candidate& candidate : candidates_) lifted.push_back({ladder_->lift(rung, candidate.plan), false});
      if (rung == 1 && cells_mislead()) lifted.push_back(product_origin(at(0)));
      if (rung == 1 && lifted.size() == 1) return lifted[0];
      descend(rung - 1, lifted.size(), [&](Index k) { return lifted[k]; });
    }
    keep_best(1, rung);
    return {std::move(candidates_[0].plan), true, candidates_[0].at_rest};
  }

 private:
  struct Candidate {
    Blend plan;
    double value = infinity;
    bool at_rest = false;
  };

  [[nodiscard]] const Instance& at(Index rung) const { return (*ladder_)[rung]; }

  static Index size_of(const Instance& instance) { return std::max(instance.rows(), instance.cols()); }

  [[nodiscard]] Index start_count() const {
    if (settings_.starts > 0) return settings_.starts;
    const Index size = size_of(at(0));
    // Graphs of a few dozen nodes are compared by the thousand, and smaller ones cost next to nothing.
    if (size <= 32) return size <= 9 ? 8 : 2;
    return std::min<Index>(size / 4, 64);
  }

  static Index survivors(const Instance& instance) {
    const Index size = size_of(instance);
    if (size <= 300) return 8;
    return size <= (instance.is_factored() ? 5000 : 1200) ? 4 : 1;
  }

  /// Whether the cells have averaged away most of the variance of the costs, as they do for sparse random graphs.
  [[nodiscard]] bool cells_mislead() const {
    if (at(0).is_factored()) return false;
    return at(ladder_->coarsest()).product.loss < 0.6 * at(0).product.loss;
  }

  template <std::invocable<Index> OriginOf>
  void descend(Index rung, Index count, const OriginOf& origin_of) {
    const Instance& instance = at(rung);
    candidates_.assign(count, {});
    PerWorker<std::optional<VertexDescent>> descents(worker_count());
    const auto work = static_cast<double>(count * instance.rows() * instance.cols());
    parallel_for(count, 4 * work, [&](Index k, Index worker) {
      if (k > 0 && is_late()) return;
      VertexDescent& descent = descents[worker] ? *descents[worker] : descents[worker].emplace(instance);
      descent.begin(origin_of(k));
      const double tolerance = rung == 0 ? 1e-4 : 1e-3;
      double gain = infinity;
      for (Index step = 0; step < 100 && gain > tolerance && !is_late(); ++step) {
        gain = descent.step(tolerance);
        if (gain <= tolerance && ladder_->coarsest() == 0 && descent.exchange()) gain = infinity;
      }
      candidates_[k] = {descent.plan(), descent.value(),
                        gain == 0 && descent.gap() == 0 && descent.plan().product == 0};
    });
  }

  [[nodiscard]] bool is_late() const { return settings_.seconds < infinity && clock_.seconds() > settings_.seconds; }

  /// How the plan correlates the first principal axes of its rung.
  [[nodiscard]] Eigen::MatrixXd orientation_of(const Blend& plan, Index rung) const {
    const auto& [x, y] = ladder_->axes(rung);
    Eigen::MatrixXd moments = Eigen::MatrixXd::Zero(x.cols(), y.cols());
    for (const Flow& flow : plan.flows) {
      moments += flow.mass * x.row(flow.row).transpose().lazyProduct(y.row(flow.col));
    }
    return moments;
  }

  /// Of plans with nearly the same orientation only the best is kept. Above the coarsest rung the values are reliable
  /// enough to drop those that are far behind.
  void keep_best(Index count, Index rung) {
    Buffer<double> values;
    for (const Candidate& candidate : candidates_) values.push_back(candidate.value);
    Buffer<Candidate> kept;
    Buffer<Eigen::MatrixXd> seen;
    for (const Index k : ascending_order(values.data(), values.size())) {
      if (kept.size() == count || values[k] == infinity) break;
      if (rung < ladder_->coarsest() && !kept.empty() && values[k] - kept[0].value > 0.03 * std::abs(values[k])) break;
      if (count > 1) {
        const Eigen::MatrixXd own = orientation_of(candidates_[k].plan, rung);
        const auto is_near = [&](const Eigen::MatrixXd& other) { return (own - other).norm() < 0.05 * own.norm(); };
        if (std::ranges::any_of(seen, is_near)) continue;
        seen.push_back(own);
      }
      kept.push_back(std::move(candidates_[k]));
    }
    candidates_ = std::move(kept);
  }

  Stopwatch clock_;
  SearchSettings settings_;
  const Ladder* ladder_;
  Buffer<Candidate> candidates_;
};

inline Origin find_origin(const Instance& instance, const SearchSettings& settings) {
  if (settings.starts == 1) return product_origin(instance);
  if (std::optional<Flows> isometry = obvious_isometry(instance)) return {{0, std::move(*isometry)}, true};
  const Ladder ladder(instance);
  return BasinSearch(ladder, settings).best_on(0);
}

/// The search that the `.starts`, `.seed` and `.budget` of a solver ask for.
template <Iterative Solver>
SearchSettings search_settings(const Solver& solver) {
  return {.starts = solver.starts.is_set() ? solver.starts.at_least(1, "starts") : 0,
          .seed = solver.seed.value,
          .seconds = solver.budget.seconds.non_negative("budget.seconds", infinity) / 2};
}

/// A plan, or a result that holds one.
template <class R>
concept HoldsPlan = Plan<R> || Plan<decltype(R::plan)>;

template <QuadraticProblem P, HoldsPlan R>
const auto& earlier_plan(const P& problem, const R& previous) {
  if constexpr (Plan<R>) {
    require(previous.rows() == problem.mu.size() && previous.cols() == problem.nu.size(),
            "the previous plan has shape ", previous.rows(), " x ", previous.cols(), " but the measures have sizes ",
            problem.mu.size(), " and ", problem.nu.size(), ": a warm start needs the same sizes");
    return previous;
  } else {
    return earlier_plan(problem, previous.plan);
  }
}

}  // namespace ot::detail
