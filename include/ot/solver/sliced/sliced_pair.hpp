// Two clouds under one projection: the exact cost on each of a set of slices, and its derivatives.
#pragma once

#include <ot/solver/closed_form/quantile.hpp>
#include <ot/solver/sliced/projected_cloud.hpp>

namespace ot::detail {

/// Derivatives of the mean cost over the slices with respect to one cloud.
template <Real T>
struct CloudGradient {
  Matrix<T> points;
  Eigen::VectorXd weights;
};

/// Directions are the columns of a matrix throughout. The problem must outlive this object.
template <Real T, Projection G>
class SlicedPair {
 public:
  static constexpr bool is_linear = std::same_as<G, LinearProjection>;
  using Directions = Matrix<std::common_type_t<T, double>>;
  using Costs = Vector<std::common_type_t<T, double>>;

  template <TransportProblem P>
  SlicedPair(const P& problem, const G& projection)
      : clouds_{{{problem.mu, projection}, {problem.nu, projection}}},
        masses_(balanced_masses(problem.mu, problem.nu)),
        power_("Sliced", problem.cost.power()),
        uniform_(problem.mu.is_uniform() && problem.nu.is_uniform()),
        offsets_{0, padded(problem.mu.size())},
        // An odd number of cache lines keeps the slices out of each other's cache sets.
        stride_((offsets_[1] + padded(problem.nu.size())) | line),
        workspaces_(worker_count()) {
    require_same_dimension(problem.mu.dimension(), problem.nu.dimension());
  }

  [[nodiscard]] Index parameters() const { return clouds_[0].parameters(); }

  Costs costs(const Directions& directions) {
    const auto cost = [&](Workspace& workspace, const Slice& slice) {
      if (!uniform_) {
        sort_with_order(workspace, slice);
        return line_cost(workspace.atoms[0].line(), workspace.atoms[1].line(), power_, slice.shift);
      }
      for_both([&](std::size_t side) { workspace.key_sorters[side].sort(slice.positions[side], masses_[side].size); });
      return masses_[0].total * uniform_line_cost(slice.positions[0], masses_[0].size, slice.positions[1],
                                                  masses_[1].size, power_, slice.shift);
    };
    return for_each_slice(directions, cost, [](const SharedMatrix<T>&, Range) {});
  }

  /// Column c of `gradients` gets the derivative of cost c with respect to direction c.
  Costs costs(const Directions& directions, Directions& gradients) {
    gradients.resize(directions.rows(), directions.cols());
    const Costs apart = clouds_[0].origin().template cast<double>() - clouds_[1].origin().template cast<double>();
    const auto cost = [&](Workspace& workspace, const Slice& slice) {
      const auto [value, total_slope] = write_slopes(workspace, slice, 1);
      gradients.col(slice.index) = total_slope * apart;
      return value;
    };
    return for_each_slice(directions, cost, [&](const SharedMatrix<T>& rounded, Range batch) {
      for (std::size_t side = 0; side < 2; ++side) {
        clouds_[side].pull_to_directions(rounded, batch, &positions_[offsets_[side]], stride_, gradients);
      }
    });
  }

  Costs costs(const Directions& directions, std::array<CloudGradient<T>, 2>& gradients) {
    for (std::size_t side = 0; side < 2; ++side) {
      gradients[side].points.setZero(clouds_[side].size(), clouds_[side].dimension());
      gradients[side].weights.setZero(clouds_[side].size());
    }
    const double share = 1 / static_cast<double>(directions.cols());
    Scratch<double> potentials(batch_size(directions) * stride_);
    const auto cost = [&](Workspace& workspace, const Slice& slice) {
      const double value = write_slopes(workspace, slice, share).first;
      write_potentials(workspace, slice.shift, &potentials[slice.index % batch_size_ * stride_]);
      return value;
    };
    return for_each_slice(directions, cost, [&](const SharedMatrix<T>& rounded, Range batch) {
      for (std::size_t side = 0; side < 2; ++side) {
        auto& [points, weights] = gradients[side];
        clouds_[side].pull_to_points(rounded, batch, &positions_[offsets_[side]], stride_, points);
        for (Index c = 0; c < batch.size(); ++c) {
          simd::add_scaled(weights.data(), share, &potentials[c * stride_ + offsets_[side]], weights.size());
        }
      }
    });
  }

 private:
  static constexpr Index line = 64 / sizeof(T);
  static Index padded(Index count) { return round_up(count, line); }

  struct Workspace {
    std::array<KeySorter<T>, 2> key_sorters;
    std::array<OrderSorter, 2> order_sorters;
    std::array<SortedAtoms, 2> atoms;
    std::array<Buffer<double>, 2> by_rank;
    Flows flows;
  };

  struct Slice {
    Index index;
    std::array<T*, 2> positions;
    double shift;
  };

  [[nodiscard]] double slice_work() const { return 3.0 * static_cast<double>(stride_); }

  [[nodiscard]] Index batch_size(const Directions& directions) const {
    return slice_batch(stride_, clouds_[0].dimension(), sizeof(T), directions.cols());
  }

  /// Uses two threads only when there is a single slice.
  template <class Body>
  void for_both(const Body& body) const {
    parallel_for(2, slice_work(), [&](Index side) { body(static_cast<std::size_t>(side)); });
  }

  template <class Cost, class AfterBatch>
  Costs for_each_slice(const Directions& directions, const Cost& cost, const AfterBatch& after_batch) {
    const SharedMatrix<T> rounded = view(directions.template cast<T>());
    const Costs shifts = origin_shifts(clouds_[0].origin(), clouds_[1].origin(), directions);
    batch_size_ = batch_size(directions);
    T* positions = positions_.reserve(batch_size_ * stride_);
    Costs values(directions.cols());
    for (Index round = 0; round * batch_size_ < values.size(); ++round) {
      const Range batch = task_range(round, batch_size_, values.size());
      clouds_[0].project(rounded, batch, positions, stride_);
      clouds_[1].project(rounded, batch, positions + offsets_[1], stride_);
      parallel_for(batch.size(), slice_work() * static_cast<double>(batch.size()), [&](Index c, Index worker) {
        const Index index = batch.begin + c;
        const Slice slice{index, {positions + c * stride_, positions + c * stride_ + offsets_[1]}, shifts[index]};
        values[index] = checked_slice_cost(cost(workspaces_[worker], slice));
      });
      after_batch(rounded, batch);
    }
    return values;
  }

  void sort_with_order(Workspace& workspace, const Slice& slice) const {
    for_both([&](std::size_t side) {
      workspace.atoms[side].assign(slice.positions[side], masses_[side], workspace.order_sorters[side]);
    });
  }

  /// Replaces each position by `share` times the derivative of the cost with respect to it. Returns the cost and its
  /// derivative with respect to the shift.
  std::pair<double, double> write_slopes(Workspace& workspace, const Slice& slice, double share) const {
    sort_with_order(workspace, slice);
    const Line& x = workspace.atoms[0].line();
    const Line& y = workspace.atoms[1].line();
    monotone_flows(x, y, workspace.flows);
    auto& slopes = workspace.by_rank;
    slopes[0].assign(x.size, 0);
    slopes[1].assign(y.size, 0);
    double cost = 0;
    double total_slope = 0;
    for (const Flow& flow : workspace.flows) {
      const double difference = x.position[flow.row] - y.position[flow.col] + slice.shift;
      const double slope = share * flow.mass * power_.slope(difference);
      cost += flow.mass * power_(difference);
      total_slope += slope;
      slopes[0][flow.row] += slope;
      slopes[1][flow.col] -= slope;
    }
    for_both([&](std::size_t side) { workspace.atoms[side].unsort(slopes[side].data(), slice.positions[side]); });
    return {cost, total_slope};
  }

  void write_potentials(Workspace& workspace, double shift, double* out) const {
    auto& [f, g] = workspace.by_rank;
    line_potentials(workspace.atoms[0].line(), workspace.atoms[1].line(), workspace.flows, power_, shift, f.data(),
                    g.data());
    workspace.atoms[0].unsort(f.data(), out);
    workspace.atoms[1].unsort(g.data(), out + offsets_[1]);
  }

  std::array<ProjectedCloud<T, G>, 2> clouds_;
  std::array<ScaledMasses, 2> masses_;
  LinePower power_;
  bool uniform_;
  std::array<Index, 2> offsets_;
  Index stride_;
  Index batch_size_ = 0;
  Scratch<T> positions_;
  PerWorker<Workspace> workspaces_;
};

}  // namespace ot::detail
