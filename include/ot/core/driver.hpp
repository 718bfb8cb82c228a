// The one iteration driver: it owns budgets, progress, the decision to stop, and the report.
//
//   Driver driver{"MySolver", settings, default_tolerance<T>, 10'000};
//   while (driver.proceed({.error = step()})) {}
//   Report report = driver.finish({.error = error, .marginal_error = error, .gap = gap});
#pragma once

#include <chrono>
#include <ot/core/options.hpp>

namespace ot {

/// A solver with the four settings that govern iteration.
template <class S>
concept Iterative = requires(const S& solver) {
  { solver.tolerance } -> std::convertible_to<Number>;
  { solver.max_iterations } -> std::convertible_to<Count>;
  { solver.budget } -> std::convertible_to<Budget>;
  { solver.progress } -> std::convertible_to<Progress>;
};

namespace detail {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

class Driver {
 public:
  /// The last two arguments stand in for settings that the caller left unset.
  template <Iterative Settings>
  Driver(const char* solver_name, const Settings& settings, double tolerance, Index max_iterations = Count::unlimited)
      : name_(solver_name),
        tolerance_(settings.tolerance.positive("tolerance", tolerance)),
        budget_iterations_(settings.budget.iterations.at_least(0, "budget.iterations", Count::unlimited)),
        // A caller who budgets more iterations than the default limit gets them.
        max_iterations_(settings.max_iterations.at_least(
            0, "max_iterations", settings.budget.iterations.is_set() ? Count::unlimited : max_iterations)),
        budget_seconds_(settings.budget.seconds.non_negative("budget.seconds", infinity)),
        progress_(settings.progress) {
    check_limits();
  }

  [[nodiscard]] double tolerance() const { return tolerance_; }
  [[nodiscard]] Index iterations() const { return iterations_; }

  /// Whether a callback reads the records; if not, fields that only it would see can be left out.
  [[nodiscard]] bool observed() const { return static_cast<bool>(progress_); }

  /// True once a budget, the callback or the iteration limit has ended the run (from the start, for a budget of 0).
  [[nodiscard]] bool interrupted() const { return interruption_ != Status::stalled; }

  /// Counts one iteration and says whether to make another. Early stages leave `record.error` infinite.
  bool proceed(Iteration record) {
    record.iteration = ++iterations_;
    if (progress_) {
      record.seconds = clock_.seconds();
      if (!progress_(record)) interruption_ = Status::stopped;
    }
    check_limits();
    return !interrupted() && !(record.error <= tolerance_);
  }

  /// The report for the state that the solver returns. Throws NotConverged unless the tolerance is met or the
  /// caller asked to be cut short.
  [[nodiscard]] Report finish(const Iteration& last) const {
    const Report report{.status = last.error <= tolerance_ ? Status::converged : interruption_,
                        .iterations = iterations_,
                        .marginal_error = last.marginal_error,
                        .gap = last.gap,
                        .seconds = clock_.seconds()};
    if (report.status == Status::iteration_limit || report.status == Status::stalled) {
      throw NotConverged(message(name_, " did not converge (", to_string(report.status), "): asked for tolerance ",
                                 tolerance_, ", reached ", last.error, " after ", iterations_, " iterations; raise ",
                                 report.status == Status::stalled ? ".tolerance" : ".max_iterations or .tolerance",
                                 ", or set .budget to accept an unconverged result"),
                         report);
    }
    return report;
  }

 private:
  void check_limits() {
    if (interrupted()) return;
    if (iterations_ >= budget_iterations_ || (budget_seconds_ < infinity && clock_.seconds() >= budget_seconds_)) {
      interruption_ = Status::budget_spent;
    } else if (iterations_ >= max_iterations_) {
      interruption_ = Status::iteration_limit;
    }
  }

  Stopwatch clock_;
  const char* name_;
  double tolerance_;
  Index budget_iterations_;
  Index max_iterations_;
  double budget_seconds_;
  Progress progress_;
  Index iterations_ = 0;
  Status interruption_ = Status::stalled;  // What a miss means when nothing interrupted the run.
};

}  // namespace detail
}  // namespace ot
