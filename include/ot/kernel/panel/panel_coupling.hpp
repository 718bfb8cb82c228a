// The plan of a panel kernel. It keeps the cost and the potentials, and recomputes its entries in double.
#pragma once

#include <ot/kernel/panel/panel_builder.hpp>
#include <ot/kernel/scatter.hpp>

namespace ot::detail {

class PanelCoupling final : public Coupling {
 public:
  PanelCoupling(Exponents exponents, const Eigen::VectorXd& f, const Eigen::VectorXd& a)
      : Coupling(exponents.cost().rows, exponents.cost().cols),
        exponents_(std::move(exponents)),
        shifts_(f + exponents_.epsilon() * log_of(a)) {}

  [[nodiscard]] Eigen::MatrixXd multiply(const Eigen::MatrixXd& values, Orientation orientation) const override {
    if (values.cols() == 0) return Eigen::MatrixXd(orientation == Orientation::plain ? rows() : cols(), 0);
    return orientation == Orientation::plain ? gather_product(values) : scatter_product(values);
  }

  [[nodiscard]] CouplingSums sums() const override {
    CouplingSums sums{.rows = Eigen::VectorXd::Zero(rows()), .cols = Eigen::VectorXd(cols())};
    Eigen::VectorXd panel_costs = Eigen::VectorXd::Zero(cost().panels());
    PanelValues ones;
    std::fill_n(ones.data(), panel_height, 1);
    Scatter scatter;
    scatter.plan(cost().panels(), cols(), cost().panel_work());
    const auto add = [&](Range panels, double* col_sums, Index /*worker*/) {
      for_each_part(panels, [&](Range range, const Part& part) {
        for (Index r = 0; r < range.size(); ++r) sums.rows[range.begin + r] += part.row_sums[r];
        add_column_products(part.blocks, ones, col_sums);
        panel_costs[range.begin / panel_height] += cost_of(part);
      });
    };
    scatter.run(add, sums.cols.data(), cols());
    sums.cost = panel_costs.sum();
    return sums;
  }

  void for_each(const EntryVisitor& visit) const override {
    for_each_part({0, cost().panels()}, [&](Range range, const Part& part) {
      for (Index e = 0; e < part.blocks.count * block_size; ++e) {
        if (part.blocks.values[e] == 0) continue;
        visit(range.begin + e % block_size / chunk_width,
              part.blocks.chunks[e / block_size] * chunk_width + e % chunk_width, part.blocks.values[e]);
      }
    });
  }

 private:
  /// The entries of the plan on one batch.
  struct Part {
    const CostBatch* batch;
    Blocks<double> blocks;
    PanelValues row_sums;
  };

  [[nodiscard]] const PanelCost& cost() const { return exponents_.cost(); }

  template <std::invocable<Range, const Part&> Visit>
  void for_each_part(Range panels, const Visit& visit) const {
    Chunks chunks;
    alignas(64) Fixed<double, CostBatch::most_chunks * block_size> values;
    for (Index p = panels.begin; p < panels.end; ++p) {
      const Range range = cost().panel(p);
      PanelValues shifts{};
      std::copy_n(&shifts_[range.begin], range.size(), shifts.data());
      exponents_.list_chunks(range, chunks);
      exponents_.for_each_batch(range, chunks, [&](const CostBatch& batch) {
        const PanelValues row_sums = exponentiate(batch, shifts, exponents_.epsilon(), values.data());
        visit(range, Part{&batch, {values.data(), batch.chunks, batch.count}, row_sums});
      });
    }
  }

  static double cost_of(const Part& part) {
    Fixed<simd::Doubles, panel_height> sums{};
    for (Index c = 0; c < part.batch->width(); c += simd::lanes<double>) {
      const double* masses = part.blocks.values + c / chunk_width * block_size + c % chunk_width;
#pragma GCC unroll 8
      for (Index r = 0; r < panel_height; ++r) {
        // A forbidden pair has no mass, and must not add 0 · ∞.
        const simd::Doubles finite = simd::min(simd::load(part.batch->row(r) + c), simd::broadcast(1e308));
        sums[r] += simd::load(masses + r * chunk_width) * finite;
      }
    }
    for (Index r = 1; r < panel_height; ++r) sums[0] += sums[r];
    return simd::sum(sums[0]);
  }

  [[nodiscard]] Eigen::MatrixXd gather_product(const Eigen::MatrixXd& values) const {
    Eigen::MatrixXd padded = Eigen::MatrixXd::Zero(cost().chunks() * chunk_width, values.cols());
    padded.topRows(cols()) = values;
    Eigen::MatrixXd product = Eigen::MatrixXd::Zero(rows(), values.cols());
    parallel_ranges(cost().panels(), 8, cost().panel_work(), [&](Range panels) {
      for_each_part(panels, [&](Range range, const Part& part) {
        for (Index c = 0; c < values.cols(); ++c) {
          const PanelValues sums = row_products(part.blocks, padded.col(c).data());
          for (Index r = 0; r < range.size(); ++r) product(range.begin + r, c) += sums[r];
        }
      });
    });
    return product;
  }

  [[nodiscard]] Eigen::MatrixXd scatter_product(const Eigen::MatrixXd& values) const {
    const Index padded = cost().chunks() * chunk_width;
    Eigen::MatrixXd product(padded, values.cols());
    Scatter scatter;
    scatter.plan(cost().panels(), product.size(), cost().panel_work() * (1 + 0.1 * static_cast<double>(values.cols())));
    const auto add = [&](Range panels, double* sums, Index /*worker*/) {
      for_each_part(panels, [&](Range range, const Part& part) {
        for (Index c = 0; c < values.cols(); ++c) {
          PanelValues u{};
          std::copy_n(&values(range.begin, c), range.size(), u.data());
          add_column_products(part.blocks, u, sums + c * padded);
        }
      });
    };
    scatter.run(add, product.data(), product.size());
    return product.topRows(cols());
  }

  Exponents exponents_;
  Eigen::VectorXd shifts_;  // fᵢ + ε log aᵢ
};

}  // namespace ot::detail
