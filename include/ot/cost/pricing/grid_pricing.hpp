// Pricing between two grids under a cost that is a sum over the axes. The cheapest pair of every row is found one axis
// at a time, in O(N log side) for any potentials; longer lists are fetched only for the rows that have a pair at all.
#pragma once

#include <functional>
#include <ot/cost/metrics.hpp>
#include <ot/cost/pricing/pricing.hpp>

namespace ot::detail {

template <SeparableMetric M>
class GridPricing final : public Pricing {
 public:
  using Factory = std::function<std::unique_ptr<Pricing>()>;

  /// `lists` makes the pricing that answers when more than one pair a row is wanted.
  GridPricing(PointCost<M> cost, Factory lists) : cost_(std::move(cost)), make_lists_(std::move(lists)) {}

  Pairs below(const Eigen::VectorXd& f, const Eigen::VectorXd& g, Index most) override {
    if (most != 1 && f.maxCoeff() == infinity) return lists().below(f, g, most);
    const Buffer<Best> best = cheapest(g);
    Pairs pairs;
    Eigen::VectorXd limits = -no_threshold(f.size());
    for (Index i = 0; i < f.size(); ++i) {
      if (!(best[i].value < f[i])) continue;
      pairs.push_back(pair_at(i, best[i].col, cost_(i, best[i].col)));
      limits[i] = f[i];
    }
    return most == 1 || pairs.empty() ? pairs : lists().below(limits, g, most);
  }

 private:
  struct Best {
    double value = 0;
    Index col = 0;
  };

  /// One line of cells along an axis, before and after it is carried from the target grid to the source grid.
  struct Line {
    const Axis& sources;
    const Axis& targets;
    const Best* from;
    Best* to;
    Index step;

    /// The term is convex, so the best target never moves back as the source moves on: solve the middle, then halve.
    void transform(Range cells, Range candidates) const {
      if (cells.size() == 0) return;
      const Index middle = cells.begin + cells.size() / 2;
      const double x = sources.position(middle);
      double least = infinity;
      Index at = candidates.begin;
      for (Index k = candidates.begin; k < candidates.end; ++k) {
        const double value = M::term(x - targets.position(k)) + from[k * step].value;
        at = value < least ? k : at;
        least = std::min(least, value);
      }
      to[middle * step] = {least, from[at * step].col};
      // On a line with no finite value, one candidate is as good as all.
      transform({cells.begin, middle}, {candidates.begin, at + 1});
      transform({middle + 1, cells.end}, {at, least < infinity ? candidates.end : at + 1});
    }
  };

  [[nodiscard]] Buffer<Best> cheapest(const Eigen::VectorXd& g) const {
    Buffer<Best> from(g.size());
    for (Index j = 0; j < g.size(); ++j) from[j] = {-g[j], j};
    const std::vector<Axis>& sources = cost_.sources().grid_axes();
    std::vector<Axis> shape = cost_.targets().grid_axes();
    // Axes that shrink go first, so no array in between is larger than both grids.
    for (const bool shrinking : {true, false}) {
      Index step = from.size();
      for (std::size_t k = 0; k < shape.size(); ++k) {
        const Axis& target = cost_.targets().grid_axes()[k];
        step /= shape[k].size;
        if ((sources[k].size < target.size) != shrinking) continue;
        const Index lines = from.size() / target.size;
        Buffer<Best> to(lines * sources[k].size);
        parallel_ranges(lines, 8, 10.0 * static_cast<double>(target.size), [&](Range range) {
          for (Index line = range.begin; line < range.end; ++line) {
            const Index outer = line / step * step;
            Line{sources[k], target, &from[outer * target.size + line % step],
                 &to[outer * sources[k].size + line % step], step}
                .transform({0, sources[k].size}, {0, target.size});
          }
        });
        from.swap(to);
        shape[k] = sources[k];
      }
    }
    return from;
  }

  Pricing& lists() {
    if (!lists_) lists_ = make_lists_();
    return *lists_;
  }

  PointCost<M> cost_;
  Factory make_lists_;
  std::unique_ptr<Pricing> lists_;
};

}  // namespace ot::detail
