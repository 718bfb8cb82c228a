// The kernel of any cost that has tiles: stored where it fits in `memory` bytes and streamed where it does not, in
// float where the tolerance allows, and without the blocks that hold no mass.
#pragma once

#include <ot/kernel/panel/panel_coupling.hpp>
#include <ot/kernel/panel/panel_matrix.hpp>

namespace ot::detail {

class PanelKernel : public Kernel {
 public:
  PanelKernel(PanelCost cost, PanelCost transposed, Eigen::VectorXd a, Eigen::VectorXd b, double memory,
              bool may_forbid)
      : Kernel(std::move(a), std::move(b)),
        cost_(std::move(cost)),
        transposed_(std::move(transposed)),
        memory_(memory),
        may_forbid_(may_forbid) {}

  Reach absorb(const Eigen::VectorXd& g, const Absorption& settings, Eigen::VectorXd& f) override {
    singles_.reset();
    doubles_.reset();
    Exponents exponents(cost_, g, b(), settings.epsilon, settings.dropped);
    const auto build = [&](auto& matrix) {
      f = matrix.emplace(std::move(exponents), a(), settings, arena_, memory_).softmin();
      return matrix->reach();
    };
    return settings.single ? build(singles_) : build(doubles_);
  }

  void sweep(const Eigen::VectorXd& v, const RowStep& step, Eigen::VectorXd& out) override {
    singles_ ? singles_->sweep(v, step, out) : doubles_->sweep(v, step, out);
  }

  [[nodiscard]] Eigen::VectorXd column_softmin(const Eigen::VectorXd& f, double epsilon) const override {
    return row_softmin<double>(transposed_, f, a(), epsilon);
  }

  [[nodiscard]] std::shared_ptr<const Coupling> coupling(const Eigen::VectorXd& f, const Eigen::VectorXd& g,
                                                         double epsilon, double dropped) const override {
    return std::make_shared<const PanelCoupling>(Exponents(cost_, g, b(), epsilon, dropped), f, a());
  }

  bool visit_rows(const RowVisitor& visit) override {
    singles_ ? singles_->visit_rows(visit) : doubles_->visit_rows(visit);
    return true;
  }

  [[nodiscard]] std::optional<Eigen::VectorXd> best_allowed(const Eigen::VectorXd& scores) const override {
    if (!may_forbid_) return {};
    const Exponents offers(cost_, scores, 1, 0);
    Eigen::VectorXd best(cost_.rows);
    parallel_ranges(cost_.rows, panel_height, cost_.panel_work() / panel_height, [&](Range rows) {
      Chunks chunks;
      offers.list_chunks(rows, chunks);
      best.segment(rows.begin, rows.size()).setConstant(-infinity);
      offers.for_each_batch(rows, chunks, [&](const CostBatch& batch) {
        for (Index r = 0; r < rows.size(); ++r) {
          simd::Doubles top = simd::broadcast(best[rows.begin + r]);
          for (Index c = 0; c < batch.width(); c += simd::lanes<double>) {
            top = simd::load(batch.row(r) + c) < infinity ? simd::max(top, simd::load(&batch.offers[c])) : top;
          }
          best[rows.begin + r] = simd::highest(top);
        }
      });
    });
    return best;
  }

 protected:
  [[nodiscard]] double memory() const { return memory_; }

 private:
  PanelCost cost_;
  PanelCost transposed_;
  double memory_;
  bool may_forbid_;
  Arena arena_;
  std::optional<PanelMatrix<float>> singles_;
  std::optional<PanelMatrix<double>> doubles_;
};

}  // namespace ot::detail
