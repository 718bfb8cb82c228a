// One axis of a separable kernel. It reads a tensor as [axis][line] and writes it as [line][axis], so that the next
// axis comes first; each SIMD lane works on one line. Absorbing the offers p gives, for every line, the stochastic
// matrix
//
//   Qᵢⱼ = exp((sᵢ + pⱼ − cᵢⱼ)/ε) = (a factor per i and run of j) · (a table that all lines share) · (a factor per j).
//
// Runs are as long as the range of a double allows, so products need no exponential and yet are stable at any ε.
#pragma once

#include <ot/core/vector_math.hpp>
#include <ot/kernel/kernel.hpp>
#include <ot/measure/grid.hpp>

namespace ot::detail {

/// The cost of a difference along one axis. It is even and convex.
using AxisTerm = double (*)(double);

class AxisStage {
 public:
  /// Replaces `offers` by −s, the offers to the next axis. Entries below exp(−margin) of a row's largest may be
  /// dropped.
  AxisStage(const Axis& out, const Axis& in, AxisTerm term, double epsilon, double margin, Eigen::VectorXd& offers)
      : outs_(out.size),
        ins_(in.size),
        lines_(offers.size() / ins_),
        costs_(outs_ * ins_),
        strips_(divide_up(lines_, width)) {
    for (Index i = 0; i < outs_; ++i) {
      for (Index j = 0; j < ins_; ++j) costs_[i * ins_ + j] = term(out.position(i) - in.position(j));
    }
    Buffer<Windows> windows(strips_.size());
    for_each_strip(20, [&](Index s, Packs& packs, Packs& /*unused*/) {
      read_by_axis(offers, s, -infinity, packs);
      windows[s] = {Buffer<Range>(outs_), Packs(outs_)};
      find_windows(packs, margin * epsilon, {0, outs_}, {0, ins_}, windows[s]);
    });
    choose_run(windows, out, in, term, epsilon);
    Eigen::VectorXd next(lines_ * outs_);
    for_each_strip(20, [&](Index s, Packs& packs, Packs& results) {
      read_by_axis(offers, s, -infinity, packs);
      absorb_strip(packs, windows[s], epsilon, std::exp(-margin), strips_[s], results);
      write_by_line(results, s, next);
    });
    offers = std::move(next);
  }

  /// out = Q v on every line; with `times_cost`, each entry is multiplied by its cost.
  void apply(const Eigen::VectorXd& v, Eigen::VectorXd& out, bool times_cost = false) const {
    const Eigen::VectorXd weighted = times_cost ? table_.cwiseProduct(costs_) : Eigen::VectorXd();
    const double* table = times_cost ? weighted.data() : table_.data();
    out.resize(lines_ * outs_);
    for_each_strip(2, [&](Index s, Packs& packs, Packs& results) {
      const Strip& strip = strips_[s];
      read_by_axis(v, s, 0, packs);
      for (Index j = 0; j < ins_; ++j) packs[j] *= strip.inputs[j];
      for (Index i = 0; i < outs_; ++i) {
        simd::Doubles sum{};
        for (Index k = strip.starts[i]; k < strip.starts[i + 1]; ++k) {
          sum += strip.factors[k] * run_sum(table + i * ins_, packs, run_from(strip.firsts[k]));
        }
        results[i] = sum;
      }
      write_by_line(results, s, out);
    });
  }

  /// out = Qᵀ u on every line.
  void apply_transpose(const Eigen::VectorXd& u, Eigen::VectorXd& out) const {
    out.resize(lines_ * ins_);
    for_each_strip(2, [&](Index s, Packs& sums, Packs& packs) {
      const Strip& strip = strips_[s];
      const Range lines = task_range(s, width, lines_);
      std::ranges::fill(sums, simd::Doubles{});
      std::ranges::fill(packs, simd::Doubles{});
      for (Index line = lines.begin; line < lines.end; ++line) {
        for (Index i = 0; i < outs_; ++i) packs[i][line - lines.begin] = u[line * outs_ + i];
      }
      for (Index i = 0; i < outs_; ++i) {
        const double* table = &table_[i * ins_];
        for (Index k = strip.starts[i]; k < strip.starts[i + 1]; ++k) {
          const simd::Doubles factor = strip.factors[k] * packs[i];
          const Range run = run_from(strip.firsts[k]);
#pragma GCC unroll 4
          for (Index j = run.begin; j < run.end; ++j) sums[j] += table[j] * factor;
        }
      }
      for (Index j = 0; j < ins_; ++j) {
        simd::store_first(&out[j * lines_ + lines.begin], lines.size(), sums[j] * strip.inputs[j]);
      }
    });
  }

  /// Calls visit(place in the input, Qᵢⱼ) for the entries of one place in the output.
  template <std::invocable<Index, double> Visit>
  void for_each_entry(Index place, const Visit& visit) const {
    const Index line = place / outs_;
    const Index i = place % outs_;
    const Strip& strip = strips_[line / width];
    for (Index k = strip.starts[i]; k < strip.starts[i + 1]; ++k) {
      const Range run = run_from(strip.firsts[k]);
      for (Index j = run.begin; j < run.end; ++j) {
        visit(j * lines_ + line, strip.factors[k][line % width] * table_[i * ins_ + j] * strip.inputs[j][line % width]);
      }
    }
  }

 private:
  static constexpr Index width = simd::lanes<double>;
  using Packs = Buffer<simd::Doubles>;

  /// For each output of a strip, the inputs that matter to some line, and the least cᵢⱼ − pⱼ.
  struct Windows {
    Buffer<Range> inputs;
    Packs least;
  };

  /// The factors of `width` lines. Output i has the runs starts[i], ..., starts[i + 1] − 1.
  struct Strip {
    Packs inputs;
    IndexList starts;
    Buffer<std::int32_t> firsts;
    Packs factors;
  };

  [[nodiscard]] Range run_from(Index first) const { return {first, std::min(ins_, first + run_)}; }

  /// Runs body(strip, scratch per input, scratch per output), given the nanoseconds that one cell takes.
  template <class Body>
  void for_each_strip(double cell_work, const Body& body) const {
    parallel_ranges(strips_.size(), 4, cell_work * static_cast<double>(width * outs_), [&](Range strips) {
      Packs inputs(ins_);
      Packs outputs(outs_);
      for (Index s = strips.begin; s < strips.end; ++s) body(s, inputs, outputs);
    });
  }

  void read_by_axis(const Eigen::VectorXd& values, Index strip, double fill, Packs& packs) const {
    const Range lines = task_range(strip, width, lines_);
    for (Index j = 0; j < ins_; ++j) packs[j] = simd::load_first(&values[j * lines_ + lines.begin], lines.size(), fill);
  }

  void write_by_line(const Packs& packs, Index strip, Eigen::VectorXd& values) const {
    const Range lines = task_range(strip, width, lines_);
    for (Index line = lines.begin; line < lines.end; ++line) {
      for (Index i = 0; i < outs_; ++i) values[line * outs_ + i] = packs[i][line - lines.begin];
    }
  }

  static simd::Doubles run_sum(const double* table, const Packs& packs, Range run) {
    simd::Doubles sum{};
#pragma GCC unroll 4
    for (Index j = run.begin; j < run.end; ++j) sum += table[j] * packs[j];
    return sum;
  }

  /// Under a convex cost the windows move forward with i, so the middle output bounds the search on both sides.
  void find_windows(const Packs& offers, double margin, Range outs, Range ins, Windows& windows) const {
    if (outs.size() == 0) return;
    const Index i = outs.begin + outs.size() / 2;
    const double* costs = &costs_[i * ins_];
    simd::Doubles least = simd::broadcast(unreachable);
    for (Index j = ins.begin; j < ins.end; ++j) least = simd::min(costs[j] - offers[j], least);
    const simd::Doubles limit = least + (margin + 1e-12 * simd::abs(least));
    Range window = ins;
    const auto matters = [&](Index j) { return simd::lanes_below(costs[j] - offers[j], limit) != 0; };
    while (window.size() > 0 && !matters(window.begin)) ++window.begin;
    while (window.size() > 0 && !matters(window.end - 1)) --window.end;
    windows.inputs[i] = window;
    windows.least[i] = least;
    find_windows(offers, margin, {outs.begin, i}, {ins.begin, window.end}, windows);
    find_windows(offers, margin, {i + 1, outs.end}, {window.begin, ins.end}, windows);
  }

  /// Picks the longest run within which the costs that matter vary by at most 400 ε, and fills the table.
  void choose_run(const Buffer<Windows>& windows, const Axis& out, const Axis& in, AxisTerm term, double epsilon) {
    double farthest = 0;
    Index inputs = 0;
    for (const Windows& strip : windows) {
      for (Index i = 0; i < outs_; ++i) {
        const Range window = strip.inputs[i];
        if (window.size() == 0) continue;
        farthest = std::max(
            {farthest, out.position(i) - in.position(window.begin), in.position(window.end - 1) - out.position(i)});
        inputs += window.size();
      }
    }
    const auto fits = [&](Index run) {
      return term(farthest + static_cast<double>(run - 1) * in.spacing) - term(farthest) <= 400 * epsilon;
    };
    // Runs much longer than a window would mostly add zeros.
    while (run_ < 32 && 4 * run_ * outs_ * windows.size() <= inputs && fits(2 * run_)) run_ *= 2;
    table_.resize(costs_.size());
    for (Index i = 0; i < outs_; ++i) {
      for (Index first = 0; first < ins_; first += run_) {
        const Range run = run_from(first);
        const double least = least_cost(i, run);
        for (Index j = run.begin; j < run.end; ++j) table_[i * ins_ + j] = (least - costs_[i * ins_ + j]) / epsilon;
      }
    }
    table_ = exp_of(std::move(table_));
  }

  [[nodiscard]] double least_cost(Index i, Range run) const {
    return *std::min_element(&costs_[i * ins_ + run.begin], &costs_[i * ins_ + run.begin] + run.size());
  }

  void absorb_strip(const Packs& offers, const Windows& windows, double epsilon, double negligible, Strip& strip,
                    Packs& results) const {
    const double scale = 1 / epsilon;
    Packs tops(divide_up(ins_, run_), simd::broadcast(-unreachable));
    for (Index j = 0; j < ins_; ++j) tops[j / run_] = simd::max(tops[j / run_], offers[j]);
    strip.inputs.resize(ins_);
    for (Index j = 0; j < ins_; ++j) strip.inputs[j] = simd::exp((offers[j] - tops[j / run_]) * scale);
    strip.starts.assign(outs_ + 1, 0);
    for (Index i = 0; i < outs_; ++i) {
      const Range window = windows.inputs[i];
      const auto reachable = windows.least[i] < unreachable;
      simd::Doubles total{};
      for (Index first = window.begin / run_ * run_; first < window.end; first += run_) {
        const simd::Doubles exponent = (tops[first / run_] - least_cost(i, run_from(first)) + windows.least[i]) * scale;
        const simd::Doubles factor = reachable ? simd::exp(exponent) : simd::Doubles{};
        const simd::Doubles mass = factor * run_sum(&table_[i * ins_], strip.inputs, run_from(first));
        if (simd::lanes_below(simd::broadcast(negligible), mass) == 0) continue;
        strip.firsts.push_back(static_cast<std::int32_t>(first));
        strip.factors.push_back(factor);
        total += mass;
      }
      strip.starts[i + 1] = strip.factors.size();
      const simd::Doubles inverse = total > 0.0 ? 1.0 / total : total;
      for (Index k = strip.starts[i]; k < strip.starts[i + 1]; ++k) strip.factors[k] *= inverse;
      results[i] = epsilon * simd::log(total) - windows.least[i];
    }
  }

  Index outs_;
  Index ins_;
  Index lines_;
  Index run_ = 1;
  Eigen::VectorXd costs_;
  Eigen::VectorXd table_;  // exp(−cᵢⱼ/ε), over its largest in the run.
  Buffer<Strip> strips_;
};

}  // namespace ot::detail
