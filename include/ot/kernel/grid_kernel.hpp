// The separable kernel between two grids, with coarser grids for a multiscale start.
#pragma once

#include <ot/kernel/grid/separable_matrix.hpp>

namespace ot::detail {

class GridCoupling final : public Coupling {
 public:
  GridCoupling(SeparableMatrix matrix, const Eigen::VectorXd& f, const Eigen::VectorXd& a, Index cols, double epsilon)
      : Coupling(a.size(), cols),
        matrix_(std::move(matrix)),
        row_masses_(exp_of(log_of(a) + (f - matrix_.softmin()) / epsilon)) {}

  [[nodiscard]] Eigen::MatrixXd multiply(const Eigen::MatrixXd& values, Orientation orientation) const override {
    const bool plain = orientation == Orientation::plain;
    Eigen::MatrixXd product(plain ? rows() : cols(), values.cols());
    Eigen::VectorXd column;
    Eigen::VectorXd scratch;
    for (Index c = 0; c < values.cols(); ++c) {
      column = values.col(c);
      if (!plain) column.array() *= row_masses_.array();
      matrix_.multiply(column, orientation, scratch);
      if (plain) column.array() *= row_masses_.array();
      product.col(c) = column;
    }
    return product;
  }

  [[nodiscard]] CouplingSums sums() const override {
    return {row_masses_, multiply(Eigen::VectorXd::Ones(rows()), Orientation::transposed), matrix_.cost(row_masses_)};
  }

  void for_each(const EntryVisitor& visit) const override {
    IndexList cols;
    Buffer<double> values;
    for (Index i = 0; i < rows(); ++i) {
      if (row_masses_[i] == 0) continue;
      matrix_.list_row(i, 1e-20, cols, values);
      for (Index k = 0; k < cols.size(); ++k) visit(i, cols[k], row_masses_[i] * values[k]);
    }
  }

 private:
  SeparableMatrix matrix_;
  Eigen::VectorXd row_masses_;
};

/// A grid whose cells are merged in pairs along every long axis.
struct MergedGrid {
  MergedGrid(const std::vector<Axis>& fine, Eigen::VectorXd masses, AxisTerm term) : weights(std::move(masses)) {
    Index inner = weights.size();
    for (const Axis& axis : fine) {
      inner /= axis.size;
      if (axis.size < 16) {
        axes.push_back(axis);
        continue;
      }
      const Index cells =
          axes.emplace_back(divide_up(axis.size, 2), 2 * axis.spacing, axis.origin + axis.spacing / 2).size;
      const Index outer = weights.size() / (inner * axis.size);
      Eigen::VectorXd merged = Eigen::VectorXd::Zero(outer * cells * inner);
      for (Index o = 0; o < outer; ++o) {
        for (Index k = 0; k < axis.size; ++k) {
          merged.segment((o * cells + k / 2) * inner, inner) += weights.segment((o * axis.size + k) * inner, inner);
        }
      }
      weights = std::move(merged);
      blur += term(axis.spacing / 2);
    }
  }

  std::vector<Axis> axes;
  Eigen::VectorXd weights;
  double blur = 0;  ///< The cost of moving a cell to the centre of its group.
};

class GridKernel final : public Kernel {
 public:
  GridKernel(GridCost cost, Eigen::VectorXd a, Eigen::VectorXd b)
      : Kernel(std::move(a), std::move(b)), cost_(std::move(cost)) {}

  /// One axis gains nothing from being separated, and very long ones would need large tables.
  static bool suits(const std::vector<Axis>& sources, const std::vector<Axis>& targets) {
    const auto small_table = [](const Axis& x, const Axis& y) { return x.size * y.size <= Index{1} << 24; };
    const auto long_axes = std::ranges::count_if(targets, [](const Axis& axis) { return axis.size >= 4; });
    return long_axes >= 2 && std::ranges::equal(sources, targets, small_table);
  }

  Reach absorb(const Eigen::VectorXd& g, const Absorption& settings, Eigen::VectorXd& f) override {
    // Wider windows cost little here, and let the scalings drift further.
    constexpr double spare = 6;
    f = matrix_.emplace(cost_, g, b(), settings.epsilon, settings.dropped * std::exp(-spare)).softmin();
    return {.span = 100, .drift = 4 + spare};
  }

  void sweep(const Eigen::VectorXd& v, const RowStep& step, Eigen::VectorXd& out) override {
    out = v;
    matrix_->multiply(out, Orientation::plain, scratch_);
    scratch_.resize(out.size());
    parallel_ranges(out.size(), 4096, 1, [&](Range rows) { step(rows, &out[rows.begin], &scratch_[rows.begin]); });
    out.swap(scratch_);
    matrix_->multiply(out, Orientation::transposed, scratch_);
  }

  [[nodiscard]] Eigen::VectorXd column_softmin(const Eigen::VectorXd& f, double epsilon) const override {
    return SeparableMatrix(cost_.transposed(), f, a(), epsilon, 1e-14).softmin();
  }

  [[nodiscard]] std::shared_ptr<const Coupling> coupling(const Eigen::VectorXd& f, const Eigen::VectorXd& g,
                                                         double epsilon, double dropped) const override {
    return std::make_shared<const GridCoupling>(SeparableMatrix(cost_, g, b(), epsilon, std::min(dropped, 1e-12)), f,
                                                a(), b().size(), epsilon);
  }

  bool visit_rows(const RowVisitor& visit) override {
    parallel_ranges(a().size(), 256, 1000, [&](Range rows) {
      IndexList cols;
      Buffer<double> values;
      for (Index i = rows.begin; i < rows.end; ++i) {
        matrix_->list_row(i, 1e-10, cols, values);
        visit(i, cols, values);
      }
    });
    return true;
  }

  [[nodiscard]] std::optional<Coarsening> coarsen(double blur_limit) const override {
    const MergedGrid x(cost_.sources, a(), cost_.term);
    const MergedGrid y(cost_.targets, b(), cost_.term);
    const double blur = (x.blur + y.blur) / 2;
    if (blur == 0 || blur > blur_limit) return {};
    return Coarsening{
        .kernel = std::make_unique<GridKernel>(GridCost{x.axes, y.axes, cost_.term}, x.weights, y.weights),
        .blur = blur,
        .lift = [across = GridCost{cost_.targets, x.axes, cost_.term}, a = x.weights](const Eigen::VectorXd& f,
                                                                                      double epsilon) {
          return Eigen::VectorXd(SeparableMatrix(across, f, a, epsilon, 1e-3).softmin());
        }};
  }

 private:
  GridCost cost_;
  std::optional<SeparableMatrix> matrix_;
  Eigen::VectorXd scratch_;
};

}  // namespace ot::detail
