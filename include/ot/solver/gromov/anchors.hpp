// A large GromovProblem read in blocks: its inner costs are never stored.
#pragma once

#include <ot/kernel/epsilon.hpp>
#include <ot/solver/gromov/cloud_gradient.hpp>
#include <ot/solver/gromov/partition_match.hpp>

namespace ot::detail {

/// The listed rows and columns of a cost.
using BlockReader = std::function<RowMatrix<double>(const IndexList&, const IndexList&)>;

template <BoundCost C>
BlockReader block_reader(const char* name, C cost) {
  return [name, cost = std::move(cost)](const IndexList& rows, const IndexList& cols) {
    RowMatrix<double> block = entries_of(cost.subset(rows, cols));
    for (Index k = 0; cost.may_forbid() && k < block.size(); ++k) {
      require(block.data()[k] < infinity, "QuantizedGromov: ", name, "(", rows[k / cols.size()], ", ",
              cols[k % cols.size()], ") is inf: entries must be finite");
    }
    return block;
  };
}

struct BlockCosts {
  BothSides<BlockReader> inner;
  BlockReader features;  ///< Empty unless the problem is fused.
  double alpha = 1;
};

/// The sources and the targets of some flows.
inline BothSides<IndexList> ends_of(std::span<const Flow> flows) {
  BothSides<IndexList> ends;
  for (const Flow& flow : flows) {
    ends[row_side].push_back(flow.row);
    ends[col_side].push_back(flow.col);
  }
  return ends;
}

inline Eigen::VectorXd masses_of(const Flows& flows) {
  return Eigen::VectorXd::NullaryExpr(flows.size(), [&](Index k) { return flows[k].mass; });
}

/// Draws flows in proportion to their masses.
inline Flows draw_flows(const Flows& flows, const AtomSampler& sampler, Index count, Random& random) {
  Flows drawn(count);
  for (Flow& flow : drawn) flow = flows[sampler(random)];
  return drawn;
}

/// The gradient at a plan, estimated from a few of its pairs, the anchors. The distortion of a pair against them is a
/// squared distance. A small block of the plan adds next to nothing to the gradient, so its own problem is linear.
inline BlockProblem linearised_at(const BlockCosts& costs, const Flows& plan, Random& random) {
  constexpr Index count = 16;
  const Eigen::VectorXd masses = masses_of(plan);
  const auto anchors = ends_of(draw_flows(plan, AtomSampler(masses, all_indices(plan.size())), count, random));
  const auto coordinates = [&costs, anchors](SideIndex side, const IndexList& atoms) {
    return costs.inner[side](atoms, anchors[side]);
  };
  const double weight = 2 * costs.alpha * masses.sum() / count;
  return {coordinates, [&costs, coordinates, weight](const IndexList& rows, const IndexList& cols) {
            const PointCost<SqEuclidean> distances({}, Points(coordinates(row_side, rows)),
                                                   Points(coordinates(col_side, cols)));
            RowMatrix<double> block = weight * entries_of(distances);
            if (costs.features) block += (1 - costs.alpha) * costs.features(rows, cols);
            return block;
          }};
}

struct LossEstimate {
  double value = 0;
  double standard_error = 0;
};

/// The square loss of a sparse plan: exact for up to 16,384 entries, and otherwise from 16 million sampled terms.
inline LossEstimate estimate_distortion(const BlockCosts& costs, const Flows& plan, Random& random) {
  const auto terms = [&](const BothSides<IndexList>& p, const BothSides<IndexList>& q) -> RowMatrix<double> {
    return (costs.inner[row_side](p[row_side], q[row_side]) - costs.inner[col_side](p[col_side], q[col_side]))
        .cwiseAbs2();
  };
  const Eigen::VectorXd masses = masses_of(plan);
  if (plan.size() <= 16'384) {
    const BothSides<IndexList> all = ends_of(plan);
    return {parallel_sum(plan.size(), 64, static_cast<double>(plan.size()), [&](Range range) {
      const RowMatrix<double> strip = terms(ends_of({plan.data() + range.begin, plan.data() + range.end}), all);
      double sum = 0;
      for (Index k = 0; k < strip.rows(); ++k)
        sum += masses[range.begin + k] * simd::dot(&strip(k, 0), masses.data(), masses.size());
      return sum;
    })};
  }
  const AtomSampler sampler(masses, all_indices(plan.size()));
  const std::uint64_t seed = random.bits();
  Eigen::ArrayXd batches(1024);
  parallel_for(batches.size(), infinity, [&](Index batch) {
    Random stream(seed, batch);
    const BothSides<IndexList> first = ends_of(draw_flows(plan, sampler, 128, stream));
    batches[batch] = terms(first, ends_of(draw_flows(plan, sampler, 128, stream))).mean();
  });
  batches *= masses.sum() * masses.sum();
  const auto count = static_cast<double>(batches.size());
  return {batches.mean(), std::sqrt((batches - batches.mean()).square().mean() / (count - 1))};
}

}  // namespace ot::detail
