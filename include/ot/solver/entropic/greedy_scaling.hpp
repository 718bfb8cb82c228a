// The state of Greenkhorn: a plan diag(u) K diag(v) whose row and column sums are kept up to date, so that rescaling
// the worst line takes O(n + m). K is stored by row and by column, with the potentials absorbed.
#pragma once

#include <ot/core/scratch.hpp>
#include <ot/core/simd_vector.hpp>
#include <ot/core/vector_math.hpp>
#include <ot/cost/cost_block.hpp>

namespace ot::detail {

class GreedyScaling {
 public:
  template <BoundCost C>
  GreedyScaling(const C& cost, const Eigen::VectorXd& a, const Eigen::VectorXd& b)
      : sides_{Side(CostBlock(cost), a, b.size()), Side(CostBlock(cost.transposed()), b, a.size())} {}

  /// Side 0 is the rows. Points of no weight have the potential 0.
  [[nodiscard]] Eigen::VectorXd potential(std::size_t side) const {
    const Side& own = sides_[side];
    const Eigen::VectorXd shifts = own.shifts + epsilon_ * (log_of(own.scalings) - log_of(own.weights));
    return (own.weights.array() > 0).select(shifts, 0).head(own.size);
  }

  /// Rebuilds K by one sweep in the log domain from the column potential g.
  void absorb(const Eigen::VectorXd& g, double epsilon) {
    epsilon_ = epsilon;
    auto& [rows, cols] = sides_;
    cols.shifts.head(cols.size) = g + epsilon * log_of(cols.weights).head(cols.size);
    fit(rows, cols, "source");
    fit(cols, rows, "target");
    parallel_ranges(rows.size, width, static_cast<double>(cols.size), [&](Range range) {
      for (Index j = 0; j < rows.length; ++j) {
        for (Index i = range.begin; i < range.end; ++i) rows.line(i)[j] = j < cols.size ? cols.line(j)[i] : 0;
      }
    });
    for (std::size_t side = 0; side < 2; ++side) {
      Side& own = sides_[side];
      own.scalings.setOnes();
      for (Index k = 0; k < own.size; ++k) own.products[k] = Eigen::VectorXd::Map(own.line(k), own.length).sum();
      own.add(0, sides_[1 - side].line(0));
    }
  }

  /// Makes the worst of all rows and columns exact, n + m times: the work of one sweep. Returns the marginal error.
  double advance() {
    for (Index update = sides_[0].size + sides_[1].size; update > 0; --update) {
      const std::size_t side = sides_[0].top_score >= sides_[1].top_score ? 0 : 1;
      Side& own = sides_[side];
      Side& other = sides_[1 - side];
      if (!(own.top_score > 0)) break;
      const Index k = own.take_worst();
      own.products[k] = simd::dot(own.line(k), other.scalings.data(), own.length);
      const double scaling = own.weights[k] / own.products[k];
      if (scaling > 1e-8 && scaling < 1e8) {
        other.add(scaling - std::exchange(own.scalings[k], scaling), own.line(k));
      } else {
        absorb(potential(1), epsilon_);
      }
    }
    return (sides_[0].excess() + sides_[1].excess()) / sides_[0].weights.sum();
  }

 private:
  static constexpr Index width = simd::lanes<double>;

  /// The vectors and the lines are padded with points of no weight.
  struct Side {
    Side(CostBlock block, const Eigen::VectorXd& masses, Index others)
        : cost(std::move(block)),
          size(masses.size()),
          length(round_up(others, width)),
          weights(Eigen::VectorXd::Zero(round_up(size, width))),
          shifts(Eigen::VectorXd::Constant(weights.size(), -infinity)),
          scalings(weights),
          products(weights),
          scores(weights) {
      require_fits("Greenkhorn's kernel", size, length, 2 * sizeof(double), "use Sinkhorn instead");
      lines.reserve(size * length);
      weights.head(size) = masses;
      stiffness = (weights.array() > 0).select(weights.cwiseSqrt().cwiseInverse(), 0);
    }

    double* line(Index k) { return lines.data() + k * length; }
    [[nodiscard]] double excess() const { return (scalings.cwiseProduct(products) - weights).cwiseAbs().sum(); }

    /// Adds a multiple of a line of the other side. A score is |mass − weight|/√weight, whose square is what rescaling
    /// the line gains, to second order.
    void add(double factor, const double* entries) {
      simd::Doubles top{};
      for (Index k = 0; k < weights.size(); k += width) {
        const simd::Doubles product = simd::load(&products[k]) + factor * simd::load(entries + k);
        const simd::Doubles surplus = product * simd::load(&scalings[k]) - simd::load(&weights[k]);
        const simd::Doubles score = simd::abs(surplus) * simd::load(&stiffness[k]);
        simd::store(&products[k], product);
        simd::store(&scores[k], score);
        top = simd::max(score, top);
      }
      top_score = simd::highest(top);
    }

    /// The point with the top score, which becomes 0.
    Index take_worst() {
      const simd::Doubles bar = simd::broadcast(std::nextafter(top_score, 0.0));
      Index worst = -1;
      simd::Doubles top{};
      for (Index k = 0; k < weights.size(); k += width) {
        if (const unsigned found = simd::lanes_below(bar, simd::load(&scores[k])); found != 0 && worst < 0) {
          worst = k + std::countr_zero(found);
          scores[worst] = 0;
        }
        top = simd::max(simd::load(&scores[k]), top);
      }
      top_score = simd::highest(top);
      return worst;
    }

    CostBlock cost;
    Index size;
    Index length;
    Scratch<double> lines;
    Eigen::VectorXd weights;
    Eigen::VectorXd shifts;  // Kᵢⱼ = exp((shiftᵢ + shiftⱼ − Cᵢⱼ)/ε).
    Eigen::VectorXd scalings;
    Eigen::VectorXd products;
    Eigen::VectorXd scores;
    Eigen::VectorXd stiffness;
    double top_score = 0;
  };

  /// Sets the shifts and the lines of one side, so that each line sums to its weight.
  void fit(Side& own, const Side& other, const char* kind) const {
    parallel_ranges(own.size, 16, static_cast<double>(other.size), [&](Range range) {
      own.cost.tile(range, {0, other.size}, own.line(range.begin), own.length);
      for (Index k = range.begin; k < range.end; ++k) {
        auto line = Eigen::ArrayXd::Map(own.line(k), own.length);
        line.tail(own.length - other.size).setZero();
        line = other.shifts.array() - line;
        const double top = line.maxCoeff();
        if (own.weights[k] == 0) {
          line.setZero();
          own.shifts[k] = -infinity;
          continue;
        }
        if (top == -infinity) throw Infeasible(message("no coupling exists: ", kind, " ", k, " has no allowed pair"));
        for (Index l = 0; l < own.length; l += width) {
          const simd::Doubles exponent = (simd::load(&line[l]) - top) * (1 / epsilon_);
          simd::store(&line[l], exponent < -300.0 ? simd::Doubles{} : simd::exp(exponent));
        }
        const double scaling = own.weights[k] / line.sum();
        line *= scaling;
        own.shifts[k] = epsilon_ * std::log(scaling) - top;
      }
    });
  }

  std::array<Side, 2> sides_;
  double epsilon_ = 1;
};

}  // namespace ot::detail
