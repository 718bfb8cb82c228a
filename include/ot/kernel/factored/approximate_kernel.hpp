// The kernel of factors that only approximate exp(−C/ε). It refuses to go on where a sum of entries is not positive,
// and compares a sample of the final plan's rows with the exact kernel.
#pragma once

#include <ot/kernel/epsilon.hpp>
#include <ot/kernel/factored/approximations.hpp>
#include <ot/kernel/factored/factored_kernel.hpp>

namespace ot::detail {

/// The rows on which an adaptor's error is estimated.
inline IndexList probed_rows(const Eigen::VectorXd& weights) {
  Random random(0);
  return stratified_sample(weights, weights, 64, random).indices;
}

class ApproximateKernel final : public FactoredKernel {
 public:
  ApproximateKernel(const char* name, double max_error, const FactoredMatrix& matrix, ShiftedCost shifted,
                    Eigen::VectorXd a, Eigen::VectorXd b)
      : FactoredKernel(matrix, std::move(a), std::move(b)),
        name_(name),
        max_error_(max_error),
        shifted_(std::move(shifted)) {}

  [[nodiscard]] Eigen::VectorXd neutral_potential() const override { return shifted_.col_offsets; }

  Reach absorb(const Eigen::VectorXd& g, const Absorption& settings, Eigen::VectorXd& f) override {
    const Reach reach = FactoredKernel::absorb(g - shifted_.col_offsets, settings, f);
    require_positive(f.array() < unreachable / 2, a());
    f += shifted_.row_offsets;
    return reach;
  }

  [[nodiscard]] Eigen::VectorXd column_softmin(const Eigen::VectorXd& f, double epsilon) const override {
    const Eigen::VectorXd g = FactoredKernel::column_softmin(f - shifted_.row_offsets, epsilon);
    require_positive(g.array() < unreachable / 2, b());
    return g + shifted_.col_offsets;
  }

  void sweep(const Eigen::VectorXd& v, const RowStep& step, Eigen::VectorXd& out) override {
    FactoredKernel::sweep(v, step, out);
    // Newton's steps sweep with vectors of either sign.
    if (!(row_sums().minCoeff() > 0) && v.minCoeff() > 0) require_positive(row_sums().array() > 0, a());
  }

  [[nodiscard]] std::shared_ptr<const Coupling> coupling(const Eigen::VectorXd& f, const Eigen::VectorXd& g,
                                                         double epsilon, double dropped) const override {
    return FactoredKernel::coupling(f - shifted_.row_offsets, g - shifted_.col_offsets, epsilon, dropped);
  }

  /// Σ |P − Q| / Σ max(|P|, Q) on a sample, where Q is the exact kernel under the scalings of the plan P.
  [[nodiscard]] double approximation_error(const Eigen::VectorXd& f, const Eigen::VectorXd& g,
                                           double epsilon) const override {
    const IndexList rows = probed_rows(a());
    const Eigen::VectorXd u = scalings(gather<Eigen::VectorXd>(f - shifted_.row_offsets, rows) / epsilon);
    const Eigen::VectorXd v = scalings((g - shifted_.col_offsets) / epsilon + log_of(b()));
    // A corrected kernel has its mass in few entries, which a sample of the columns would miss.
    const bool every_column = matrix().correction || b().size() <= 2048;
    Random random(1);
    const Coreset cols = every_column ? Coreset{all_indices(b().size()), v} : stratified_sample(v, b(), 1024, random);
    const RowMatrix<double> left = matrix().whitened(matrix().left, rows);
    const Points sources = shifted_.cost.sources.subset(rows);
    const auto parts = parallel_map(cols.indices.size(), 512, 200, [&](Range range) {
      const IndexList some = gather(cols.indices, indices_of(range));
      const RowMatrix<double> right = matrix().whitened(matrix().right, some);
      Eigen::MatrixXd approximate = product(view(right), view(left).transposed());
      add_correction(rows, range, approximate);
      Eigen::VectorXd exact(approximate.size());
      shifted_.cost.between(sources, shifted_.cost.targets.subset(some))
          .tile({0, rows.size()}, {0, range.size()}, exact.data(), range.size());
      exact = exp_of(exact / -epsilon);
      Eigen::Vector2d sums = Eigen::Vector2d::Zero();
      for (Index k = 0; k < exact.size(); ++k) {
        const double scaling = u[k / range.size()] * cols.weights[range.begin + k % range.size()];
        const double found = approximate.data()[k];
        sums += scaling * Eigen::Vector2d(std::abs(found - exact[k]), std::max(std::abs(found), exact[k]));
      }
      return sums;
    });
    Eigen::Vector2d sums = Eigen::Vector2d::Zero();
    for (const Eigen::Vector2d& part : parts) sums += part;
    const double error = sums[0] / sums[1];
    if (!(error <= max_error_)) refuse(message("its estimated error is ", error, ", above max_error = ", max_error_));
    return error;
  }

 private:
  static Eigen::VectorXd scalings(const Eigen::VectorXd& logarithms) {
    return exp_of(logarithms.array() - logarithms.maxCoeff());
  }

  void add_correction(const IndexList& rows, Range cols, Eigen::MatrixXd& transposed_block) const {
    const std::optional<ListedCost>& correction = matrix().correction;
    for (Index r = 0; correction && r < rows.size(); ++r) {
      for (Index k = correction->row(rows[r]).begin; k < correction->row(rows[r]).end; ++k) {
        const Pair& pair = correction->pairs()[k];
        if (pair.col >= cols.begin && pair.col < cols.end) transposed_block(pair.col - cols.begin, r) += pair.cost;
      }
    }
  }

  template <class Flags>
  void require_positive(const Flags& positive, const Eigen::VectorXd& weights) const {
    if (!(positive || weights.array() == 0).all()) refuse("a row or a column of it has no positive sum");
  }

  [[noreturn]] void refuse(const std::string& reason) const {
    reject(name_, ": the approximate kernel of rank ", matrix().left.rank(), " is unusable at this epsilon: ", reason,
           "; raise epsilon or .rank, or use the cost without an adaptor");
  }

  const char* name_;
  double max_error_;
  ShiftedCost shifted_;
};

}  // namespace ot::detail
