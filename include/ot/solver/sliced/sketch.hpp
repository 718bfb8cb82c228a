// A cloud projected and sorted once, so that comparing it with many others takes one linear pass per slice.
//
//   const ot::Sliced solver{.projections = 200};
//   const ot::SlicedSketch a{cloud_a, solver}, b{cloud_b, solver};
//   const double cost = ot::solve(ot::Problem{a, b}).cost;
#pragma once

#include <ot/solver/sliced/sliced.hpp>

namespace ot {

/// It holds projections × points doubles, and twice that if the weights are not uniform.
template <Real T, Projection G = LinearProjection>
class SlicedSketch : public detail::Weighted<T> {
 public:
  template <PointMeasure M, FixedDirections D>
  SlicedSketch(const M& measure, const Sliced<D, G>& solver) : detail::Weighted<T>(measure) {
    const detail::ProjectedCloud<T, G> cloud(measure, solver.projection);
    auto data = std::make_shared<Data>();
    data->directions = solver.directions.draw(cloud.parameters(), solver.count(), solver.seed);
    data->origin = cloud.origin();
    data->dimension = cloud.dimension();
    if constexpr (std::same_as<G, CircularProjection>) data->setting = solver.projection.radius();
    if constexpr (std::same_as<G, PolynomialProjection>)
      data->setting = static_cast<double>(solver.projection.degree());
    fill(*data, cloud);
    data_ = std::move(data);
  }

  [[nodiscard]] Index projections() const { return data_->directions.columns.cols(); }

  /// The estimate that Sliced gives between the two clouds for the cost ‖x − y‖ᵖ.
  [[nodiscard]] SlicedEstimate compare(const SlicedSketch& other, double p) const {
    const detail::Stopwatch clock;
    const detail::LinePower power("SketchComparison", p);
    const Data& mine = *data_;
    const Data& theirs = *other.data_;
    detail::require_same_dimension(mine.dimension, theirs.dimension);
    detail::require(mine.setting == theirs.setting && projections() == other.projections() &&
                        mine.origin.size() == theirs.origin.size() &&
                        mine.directions.columns == theirs.directions.columns,
                    "the sketches have different directions or projections: build both with the same Sliced solver");
    const double total = detail::balanced_masses(*this, other)[0].total;
    auto costs = detail::origin_shifts(mine.origin, theirs.origin, mine.directions.columns);
    const bool uniform = this->is_uniform() && other.is_uniform();
    const auto work = static_cast<double>((this->size() + other.size()) * projections()) * (uniform ? 0.2 : 2);
    detail::parallel_for(projections(), work, [&](Index c) {
      const detail::Line& x = mine.lines[c];
      const detail::Line& y = theirs.lines[c];
      const double shift = costs[c];
      costs[c] = detail::checked_slice_cost(
          total * (uniform ? detail::uniform_line_cost(x.position, x.size, y.position, y.size, power, shift)
                           : detail::line_cost(x, y, power, shift)));
    });
    return detail::sliced_estimate(mine.directions, std::move(costs), clock);
  }

 private:
  struct Data {
    detail::DirectionSet directions;
    Vector<T> origin;
    Index dimension = 0;
    double setting = 0;  // The radius or the degree of the projection.
    detail::Scratch<double> positions;
    detail::Scratch<double> shares;  // The weights over their total; equal ones are stored once for all slices.
    detail::Buffer<detail::Line> lines;
  };

  struct Workspace {
    detail::KeySorter<T> key_sorter;
    detail::OrderSorter order_sorter;
    detail::Scratch<std::int32_t> order;
  };

  void fill(Data& data, const detail::ProjectedCloud<T, G>& cloud) const {
    const Index n = this->size();
    const Index slices = data.directions.columns.cols();
    const bool uniform = this->is_uniform();
    detail::require_fits("SlicedSketch", n, slices, sizeof(double) * (uniform ? 1 : 2),
                         "lower .projections, or use Sliced, which stores no slices");
    data.positions.reserve(n * slices);
    std::fill_n(data.shares.reserve(uniform ? n : n * slices), n, 1 / static_cast<double>(n));
    data.lines.resize(slices);

    const SharedMatrix<T> rounded = view(data.directions.columns.template cast<T>());
    const Index batch_size = detail::slice_batch(n, cloud.dimension(), sizeof(T), slices);
    detail::Scratch<T> projected(n * batch_size);
    detail::PerWorker<Workspace> workspaces(detail::worker_count());
    for (Index round = 0; round * batch_size < slices; ++round) {
      const Range batch = detail::task_range(round, batch_size, slices);
      cloud.project(rounded, batch, projected.data(), n);
      detail::parallel_for(batch.size(), 3.0 * static_cast<double>(n * batch.size()), [&](Index c, Index worker) {
        const Index slice = batch.begin + c;
        data.lines[slice] = sort(&projected[c * n], &data.positions[slice * n], &data.shares[uniform ? 0 : slice * n],
                                 workspaces[worker]);
      });
    }
  }

  detail::Line sort(T* keys, double* positions, double* shares, Workspace& workspace) const {
    const Index n = this->size();
    if (this->is_uniform()) {
      workspace.key_sorter.sort(keys, n);
      std::copy_n(keys, n, positions);
      return {positions, shares, n, (n - 1) / 2};
    }
    workspace.order_sorter.sort(keys, n, positions, workspace.order.reserve(n));
    for (Index k = 0; k < n; ++k) shares[k] = this->masses()[workspace.order[k]] / this->total_mass();
    return detail::make_line(positions, shares, n, 1);
  }

  std::shared_ptr<const Data> data_;
};

template <PointMeasure M, class D, class G>
SlicedSketch(const M&, const Sliced<D, G>&) -> SlicedSketch<typename M::Scalar, G>;

namespace detail {

template <class M>
inline constexpr bool is_sketch = false;
template <class T, class G>
inline constexpr bool is_sketch<SlicedSketch<T, G>> = true;

template <class P>
concept SketchProblem = TransportProblem<P> && is_sketch<typename P::Source> && RadialMetric<typename P::Cost>;

}  // namespace detail

/// The default solver between two sketches.
struct SketchComparison {
  template <TransportProblem P>
  [[nodiscard]] SlicedEstimate solve(const P& problem) const {
    static_assert(detail::SketchProblem<P> && std::same_as<typename P::Source, typename P::Target> &&
                      std::same_as<typename P::Marginals, Balanced>,
                  "ot::SketchComparison needs two sketches of one type, Balanced marginals, and the cost SqEuclidean, "
                  "Euclidean or EuclideanPower: solve between the clouds themselves for anything else");
    return problem.mu.compare(problem.nu, problem.cost.power());
  }
};

}  // namespace ot
