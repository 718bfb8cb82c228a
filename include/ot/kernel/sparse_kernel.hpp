// The kernel of a cost that lists its allowed pairs. Time and memory follow their number.
#pragma once

#include <ot/core/vector_math.hpp>
#include <ot/cost/listed_cost.hpp>
#include <ot/kernel/kernel.hpp>
#include <ot/kernel/scatter.hpp>

namespace ot::detail {

/// Runs body(Range) over runs of rows, given what one listed pair takes in nanoseconds.
template <std::invocable<Range> Body>
void for_listed_rows(const ListedCost& cost, double pair_work, const Body& body) {
  const double row_length = static_cast<double>(cost.pairs().size()) / static_cast<double>(cost.rows());
  parallel_ranges(cost.rows(), 256, pair_work * (1 + row_length), body);
}

/// Sets f to the soft minimum of each row, and returns the rows of K in the order of cost.pairs().
inline Eigen::VectorXd listed_softmin(const ListedCost& cost, const Eigen::VectorXd& g, const Eigen::VectorXd& b,
                                      double epsilon, Eigen::VectorXd& f) {
  const Eigen::VectorXd offers = g + epsilon * log_of(b);
  Eigen::VectorXd entries(cost.pairs().size());
  f.resize(cost.rows());
  for_listed_rows(cost, 2, [&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      const Range row = cost.row(i);
      double least = unreachable;
      for (Index k = row.begin; k < row.end; ++k) {
        entries[k] = cost.pairs()[k].cost - offers[cost.pairs()[k].col];
        least = std::min(least, entries[k]);
      }
      for (Index k = row.begin; k < row.end; ++k) entries[k] = (least - entries[k]) * (1 / epsilon);
      f[i] = least;
    }
  });
  map_packs(entries, [](simd::Doubles x) { return x < -450.0 ? simd::Doubles{} : simd::exp(x); }, entries);
  for_listed_rows(cost, 2, [&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      auto row = entries.segment(cost.row(i).begin, cost.row(i).size());
      const double total = std::max(row.sum(), 1.0);
      row *= 1 / total;
      f[i] -= epsilon * std::log(total);
    }
  });
  return entries;
}

class SparseCoupling final : public Coupling {
 public:
  /// The shifts are fᵢ + ε log aᵢ and gⱼ + ε log bⱼ.
  SparseCoupling(const ListedCost& cost, const Eigen::VectorXd& row_shifts, const Eigen::VectorXd& col_shifts,
                 double epsilon)
      : Coupling(cost.rows(), cost.cols()),
        plain_(cost, row_shifts, col_shifts, epsilon),
        transposed_(cost.transposed(), col_shifts, row_shifts, epsilon) {}

  [[nodiscard]] Eigen::MatrixXd multiply(const Eigen::MatrixXd& values, Orientation orientation) const override {
    const Rows& matrix = orientation == Orientation::plain ? plain_ : transposed_;
    Eigen::MatrixXd product(matrix.cost.rows(), values.cols());
    for_listed_rows(matrix.cost, static_cast<double>(values.cols()), [&](Range rows) {
      for (Index c = 0; c < values.cols(); ++c) {
        for (Index i = rows.begin; i < rows.end; ++i) {
          double sum = 0;
          for (Index k = matrix.cost.row(i).begin; k < matrix.cost.row(i).end; ++k) {
            sum += matrix.masses[k] * values(matrix.cost.pairs()[k].col, c);
          }
          product(i, c) = sum;
        }
      }
    });
    return product;
  }

  [[nodiscard]] CouplingSums sums() const override {
    CouplingSums sums = Coupling::sums();
    for (Index k = 0; k < plain_.masses.size(); ++k) sums.cost += plain_.masses[k] * plain_.cost.pairs()[k].cost;
    return sums;
  }

  void for_each(const EntryVisitor& visit) const override {
    for (Index k = 0; k < plain_.masses.size(); ++k) {
      if (plain_.masses[k] != 0) visit(plain_.cost.pairs()[k].row, plain_.cost.pairs()[k].col, plain_.masses[k]);
    }
  }

 private:
  struct Rows {
    Rows(ListedCost listed, const Eigen::VectorXd& row_shifts, const Eigen::VectorXd& col_shifts, double epsilon)
        : cost(std::move(listed)), masses(cost.pairs().size()) {
      for (Index k = 0; k < masses.size(); ++k) {
        const Pair& pair = cost.pairs()[k];
        masses[k] = (row_shifts[pair.row] + col_shifts[pair.col] - pair.cost) * (1 / epsilon);
      }
      masses = exp_of(std::move(masses));
    }

    ListedCost cost;
    Eigen::VectorXd masses;
  };

  Rows plain_;
  Rows transposed_;
};

class SparseKernel : public Kernel {
 public:
  SparseKernel(ListedCost cost, Eigen::VectorXd a, Eigen::VectorXd b)
      : Kernel(std::move(a), std::move(b)), cost_(std::move(cost)), cols_(cost_.pairs().size()) {
    for (Index k = 0; k < cols_.size(); ++k) cols_[k] = cost_.pairs()[k].col;
    IndexList pairs_before;
    for (Index i = 0; i < cost_.rows(); i += run) pairs_before.push_back(cost_.row(i).begin + i);
    pairs_before.push_back(cols_.size() + cost_.rows());
    scatter_.plan(pairs_before, cost_.cols(), 1.5);
  }

  Reach absorb(const Eigen::VectorXd& g, const Absorption& settings, Eigen::VectorXd& f) override {
    entries_ = listed_softmin(cost_, g, b(), settings.epsilon, f);
    return {.span = 200};
  }

  void sweep(const Eigen::VectorXd& v, const RowStep& step, Eigen::VectorXd& out) override {
    out.resize(v.size());
    const auto add = [&](Range runs, double* col_sums, Index /*worker*/) {
      Eigen::Vector<double, run> sums;
      Eigen::Vector<double, run> u;
      for (Index r = runs.begin; r < runs.end; ++r) {
        const Range rows = task_range(r, run, cost_.rows());
        for (Index i = rows.begin; i < rows.end; ++i) sums[i - rows.begin] = row_product(cost_.row(i), v);
        step(rows, sums.data(), u.data());
        for (Index i = rows.begin; i < rows.end; ++i) {
          const double scaling = u[i - rows.begin];
          const Range row = cost_.row(i);
          for (Index k = row.begin; k < row.end; ++k) col_sums[cols_[k]] += scaling * entries_[k];
        }
      }
    };
    scatter_.run(add, out.data(), out.size());
  }

  [[nodiscard]] Eigen::VectorXd column_softmin(const Eigen::VectorXd& f, double epsilon) const override {
    Eigen::VectorXd g;
    listed_softmin(cost_.transposed(), f, a(), epsilon, g);
    return g;
  }

  [[nodiscard]] std::shared_ptr<const Coupling> coupling(const Eigen::VectorXd& f, const Eigen::VectorXd& g,
                                                         double epsilon, double /*dropped*/) const override {
    return std::make_shared<const SparseCoupling>(cost_, f + epsilon * log_of(a()), g + epsilon * log_of(b()), epsilon);
  }

  bool visit_rows(const RowVisitor& visit) override {
    for_listed_rows(cost_, 5, [&](Range rows) {
      IndexList cols;
      Buffer<double> values;
      for (Index i = rows.begin; i < rows.end; ++i) {
        cols.clear();
        values.clear();
        cols.insert(cols.end(), cols_.data() + cost_.row(i).begin, cols_.data() + cost_.row(i).end);
        values.insert(values.end(), entries_.data() + cost_.row(i).begin, entries_.data() + cost_.row(i).end);
        visit(i, cols, values);
      }
    });
    return true;
  }

  [[nodiscard]] std::optional<Eigen::VectorXd> best_allowed(const Eigen::VectorXd& scores) const override {
    Eigen::VectorXd best = Eigen::VectorXd::Constant(cost_.rows(), -infinity);
    for (const Pair& pair : cost_.pairs()) best[pair.row] = std::max(best[pair.row], scores[pair.col]);
    return best;
  }

 private:
  static constexpr Index run = 32;  // Rows per call of the row step.

  [[nodiscard]] double row_product(Range row, const Eigen::VectorXd& v) const {
    double even = 0;
    double odd = 0;
    Index k = row.begin;
    for (; k + 1 < row.end; k += 2) {
      even += entries_[k] * v[cols_[k]];
      odd += entries_[k + 1] * v[cols_[k + 1]];
    }
    return even + odd + (k < row.end ? entries_[k] * v[cols_[k]] : 0);
  }

  ListedCost cost_;
  Buffer<std::int32_t> cols_;
  Eigen::VectorXd entries_;
  Scatter scatter_;
};

}  // namespace ot::detail
