// The gradient for stored costs. A sparse change of the plan that touches r rows costs one n × r × m product, and less
// if Cx is mostly zeros.
#pragma once

#include <ot/cost/dense_cost.hpp>
#include <ot/solver/gromov/gradient.hpp>

namespace ot::detail {

/// Adds multiples of A D Bᵀ to a matrix, for sparse D.
class SparseSandwich {
 public:
  /// The rows of `target_columns` are the columns of B.
  SparseSandwich(SharedMatrix<double> source, SharedMatrix<double> target_columns)
      : A_(std::move(source)), Bt_(std::move(target_columns)) {
    if (A_.rows() <= small_space || (A_.map().array() != 0).count() > A_.rows() * A_.rows() / 8) return;
    for (Index i = 0; i < A_.rows(); ++i) {
      for (Index k = 0; k < A_.cols(); ++k) {
        if (A_(i, k) != 0) nonzeros_.push_back(pair_at(i, k, A_(i, k)));
      }
    }
  }

  void add(double factor, const Flows& D, RowMatrix<double>& sum) {
    rows_.clear();
    place_.assign(A_.rows(), -1);
    for (const Flow& flow : D) {
      if (place_[flow.row] >= 0) continue;
      place_[flow.row] = rows_.size();
      rows_.push_back(flow.row);
    }
    if (rows_.empty()) return;
    const SharedMatrix<double> columns = used_columns();
    const double work = 0.03 * static_cast<double>(sum.size()) * static_cast<double>(rows_.size());
    parallel_for(divide_up(sum.cols(), height), work / 8, [&](Index task, Index worker) {
      const Range cols = task_range(task, height, sum.cols());
      RowTile<double>& tile = tiles_[worker];
      tile.reshape(height, rows_.size());
      std::fill_n(tile.column(0), height * rows_.size(), 0.0);
      for (const Flow& flow : D) {
        simd::add_scaled(tile.column(place_[flow.row]), factor * flow.mass, &Bt_(flow.col, cols.begin), cols.size());
      }
      for (const Pair& entry : nonzeros_) {
        if (place_[entry.col] < 0) continue;
        simd::add_scaled(&sum(entry.row, cols.begin), entry.cost, tile.column(place_[entry.col]), cols.size());
      }
      for (Index first = 0; nonzeros_.empty() && first < sum.rows(); first += 4) {
        const Range rows{first, std::min(first + 4, sum.rows())};
        double block[4 * height];
        tile.multiply(columns, rows, block, height);
        for (Index r = 0; r < rows.size(); ++r)
          simd::add_scaled(&sum(first + r, cols.begin), 1, block + r * height, cols.size());
      }
    });
  }

 private:
  static constexpr Index height = RowTile<double>::height;

  /// Entry (k, i) is A(i, rows_[k]).
  SharedMatrix<double> used_columns() {
    const Index count = rows_.size();
    double* picked = picked_.reserve(count * A_.rows());
    parallel_ranges(nonzeros_.empty() ? A_.rows() : 0, 64, 0.2 * static_cast<double>(count), [&](Range rows) {
      for (Index i = rows.begin; i < rows.end; ++i) {
        for (Index k = 0; k < count; ++k) picked[i * count + k] = A_(i, rows_[k]);
      }
    });
    return {picked, count, A_.rows(), 1, count};
  }

  SharedMatrix<double> A_;
  SharedMatrix<double> Bt_;
  Pairs nonzeros_;  // Empty unless A is sparse.
  IndexList rows_;
  IndexList place_;
  Scratch<double> picked_;
  PerWorker<RowTile<double>> tiles_{worker_count()};
};

/// Σ terms_of(e)(f) over all ordered pairs of flows, weighted by both masses.
template <class RowTerm>
double sum_over_pairs(const Flows& flows, bool symmetric, const RowTerm& terms_of) {
  const auto part = [&](Range range) {
    double sum = 0;
    for (Index e = range.begin; e < range.end; ++e) {
      const auto term = terms_of(flows[e]);
      const Index end = symmetric ? e : flows.size();
      double even = 0;
      double odd = 0;
      for (Index f = 0; f + 1 < end; f += 2) {
        even += flows[f].mass * term(flows[f]);
        odd += flows[f + 1].mass * term(flows[f + 1]);
      }
      const double row = even + odd + (end % 2 == 1 ? flows[end - 1].mass * term(flows[end - 1]) : 0);
      sum += flows[e].mass * (symmetric ? 2 * row + flows[e].mass * term(flows[e]) : row);
    }
    return sum;
  };
  return flows.size() <= 256 ? part({0, flows.size()})
                             : parallel_sum(flows.size(), 64, static_cast<double>(flows.size()) / 2, part);
}

/// The four-index sum over the flows, term by term, so that an isometry gives exactly 0.
inline double stored_distortion(const Distortion& loss, const Flows& flows) {
  const SharedMatrix<double> A = loss.x.cross->matrix();
  const SharedMatrix<double> B = loss.y.cross->matrix();
  if (loss.is_square_loss()) {
    return sum_over_pairs(flows, loss.is_symmetric(), [&](const Flow& e) {
      return
          [x = &A(e.row, 0), y = &B(e.col, 0)](const Flow& f) { return (x[f.row] - y[f.col]) * (x[f.row] - y[f.col]); };
    });
  }
  const SharedMatrix<double> F = loss.x.own->matrix();
  const SharedMatrix<double> G = loss.y.own->matrix();
  return sum_over_pairs(flows, loss.is_symmetric(), [&](const Flow& e) {
    return [&, e](const Flow& f) { return F(e.row, f.row) + G(e.col, f.col) - A(e.row, f.row) * B(e.col, f.col); };
  });
}

class MatrixGradient final : public PlanGradient {
 public:
  explicit MatrixGradient(const Instance& instance) : instance_(&instance), values_(instance.rows(), instance.cols()) {
    const SharedMatrix<double> A = instance.distortion.x.cross->matrix();
    const SharedMatrix<double> B = instance.distortion.y.cross->matrix();
    if (!instance.distortion.is_symmetric()) {
      halves_.emplace_back(A, RowMatrix<double>(B.map().transpose()));
      halves_.emplace_back(RowMatrix<double>(A.map().transpose()), B);
    } else {
      halves_.emplace_back(A, B);
    }
  }

  [[nodiscard]] const RowMatrix<double>& values() const { return values_; }

  void reset(const Blend& plan) override {
    solver_.forget();
    if (instance_->features) {
      values_ = instance_->weighted_features();
    } else {
      values_.setZero();
    }
    if (instance_->is_balanced()) add_offsets(instance_->product.rows, instance_->product.cols);
    move(plan);
  }

  void move(const Blend& change) override {
    const Distortion& loss = instance_->distortion;
    const FactoredGradient& product = instance_->product;
    for (Index k = 0; change.product != 0 && k < product.left.cols(); ++k) {
      for (Index i = 0; i < values_.rows(); ++i) {
        const double factor = instance_->alpha * change.product * product.left(i, k);
        simd::add_scaled(&values_(i, 0), factor, &product.right(0, k), values_.cols());
      }
    }
    for (SparseSandwich& half : halves_) {
      half.add(-instance_->alpha * loss.cross_weight * (loss.is_symmetric() ? 2 : 1), change.flows, values_);
    }
    if (instance_->is_balanced()) return;
    const FlowSums sums(change.flows, values_.rows(), values_.cols());
    add_offsets(loss.x.own_gradient(sums.rows) + change.product * product.rows,
                loss.y.own_gradient(sums.cols) + change.product * product.cols);
  }

  [[nodiscard]] double slope(const Flows& flows) const override { return weighted_sum(flows, std::cref(values_)); }

  [[nodiscard]] double distortion(const Flows& flows) const override {
    return stored_distortion(instance_->distortion, flows);
  }

  [[nodiscard]] Flows exchange(const Flows& plan) const override {
    const SharedMatrix<double> A = instance_->distortion.x.cross->matrix();
    const SharedMatrix<double> B = instance_->distortion.y.cross->matrix();
    const auto contrast = [](const SharedMatrix<double>& C, Index i, Index k) {
      return C(i, i) + C(k, k) - C(i, k) - C(k, i);
    };
    const double weight = instance_->alpha * instance_->distortion.cross_weight;
    double least = -instance_->noise();
    BothSides<Flow> best{};
    for (Index p = 1; p < plan.size(); ++p) {
      const Flow e = plan[p];
      for (const Flow& f : std::span(plan.data(), plan.data() + p)) {
        const double mass = std::min(e.mass, f.mass);
        const double slope =
            (values_(e.row, f.col) - values_(e.row, e.col)) + (values_(f.row, e.col) - values_(f.row, f.col));
        const double change = mass * (slope - mass * weight * contrast(A, e.row, f.row) * contrast(B, e.col, f.col));
        if (change < least && e.row != f.row && e.col != f.col) {
          least = change;
          best = {Flow{e.row, e.col, mass}, f};
        }
      }
    }
    const auto [e, f] = best;
    Flows change;
    if (e.mass > 0)
      change.insert(change.end(),
                    {{e.row, e.col, -e.mass}, {f.row, f.col, -e.mass}, {e.row, f.col, e.mass}, {f.row, e.col, e.mass}});
    return sorted(std::move(change));
  }

  const Flows& vertex() override { return solver_.solve(*instance_, MatrixCost<double>(view(values_))); }

 private:
  void add_offsets(const Eigen::VectorXd& rows, const Eigen::VectorXd& cols) {
    for (Index i = 0; i < values_.rows(); ++i) {
      values_.row(i).array() += instance_->alpha * (cols.transpose().array() + rows[i]);
    }
  }

  const Instance* instance_;
  RowMatrix<double> values_;
  std::vector<SparseSandwich> halves_;  // A D Bᵀ and, unless both are symmetric, Aᵀ D B.
  VertexSolver solver_;
};

}  // namespace ot::detail
