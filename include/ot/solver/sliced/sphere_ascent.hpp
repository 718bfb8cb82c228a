// Maximises a function of several unit vectors by L-BFGS. The columns are left free and the function sees them
// normalised; a weak Wolfe line search carries the method across the kinks that sorting puts into a sliced cost.
#pragma once

#include <ot/core/driver.hpp>
#include <ot/core/simd_vector.hpp>

namespace ot::detail {

/// objective(units, gradient) returns a logarithm, so its gains are relative, and writes the Euclidean gradient.
template <Real R, std::invocable<const Matrix<R>&, Matrix<R>&> Objective>
class SphereAscent {
 public:
  SphereAscent(const Matrix<R>& start, Objective objective) : objective_(objective), here_(evaluate(start)) {}

  [[nodiscard]] const Matrix<R>& units() const { return here_.units; }
  [[nodiscard]] double value() const { return here_.value; }

  /// Climbs until a few steps together gain no more than the tolerance, or the driver interrupts; returns that gain.
  double run(Driver& driver) {
    std::array<double, 4> recent{-infinity, -infinity, -infinity, here_.value};
    double gain = infinity;
    for (bool more = !driver.interrupted(); more;) {
      bool moved = step();
      if (!moved && !history_.empty()) {
        history_.clear();
        moved = step();
      }
      gain = moved ? here_.value - recent.front() : 0;
      std::shift_left(recent.begin(), recent.end(), 1);
      recent.back() = here_.value;
      more = driver.proceed({.error = gain, .objective = std::exp(here_.value)});
    }
    return gain;
  }

 private:
  struct Point {
    Matrix<R> free;
    Matrix<R> units;
    Matrix<R> gradient;  ///< With respect to the free columns.
    double value = 0;
  };

  struct Secant {
    Matrix<R> move;
    Matrix<R> bend;  ///< The fall in the gradient.
    double curvature;
    double weight = 0;
  };

  static double dot(const Matrix<R>& a, const Matrix<R>& b) { return simd::dot(a.data(), b.data(), a.size()); }

  Point evaluate(const Matrix<R>& free) {
    const Index size = free.rows();
    Point point{free, free, {}};
    Vector<R> norms(free.cols());
    for (Index c = 0; c < free.cols(); ++c) {
      norms[c] = std::sqrt(simd::dot(&free(0, c), &free(0, c), size));
      point.units.col(c) /= norms[c];
    }
    point.value = objective_(point.units, point.gradient);
    for (Index c = 0; c < free.cols(); ++c) {
      R* gradient = &point.gradient(0, c);
      simd::add_scaled(gradient, -simd::dot(gradient, &point.units(0, c), size), &point.units(0, c), size);
      point.gradient.col(c) /= norms[c];
    }
    return point;
  }

  Matrix<R> search_direction() {
    Matrix<R> direction = here_.gradient;
    // Without a history, turn by about half a radian.
    if (history_.empty()) return direction * (0.5 * std::sqrt(dot(here_.free, here_.free) / dot(direction, direction)));
    for (Index k = history_.size() - 1; k >= 0; --k) {
      history_[k].weight = dot(history_[k].move, direction) / history_[k].curvature;
      direction -= history_[k].weight * history_[k].bend;
    }
    direction *= history_.back().curvature / dot(history_.back().bend, history_.back().bend);
    for (const Secant& secant : history_) {
      direction += (secant.weight - dot(secant.bend, direction) / secant.curvature) * secant.move;
    }
    return direction;
  }

  /// False if no step along the search direction gains anything.
  bool step() {
    const Matrix<R> direction = search_direction();
    const double slope = dot(direction, here_.gradient);
    if (!(slope > 1e-15 && slope < infinity)) return false;
    Point best;
    double too_short = 0;
    double too_long = infinity;
    double length = 1;
    for (int trial = 0; trial < 20; ++trial) {
      Point there = evaluate(here_.free + length * direction);
      if (there.value > here_.value + 1e-4 * length * slope) {
        best = std::move(there);
        if (dot(direction, best.gradient) < 0.9 * slope) break;
        too_short = length;
      } else {
        too_long = length;
      }
      length = too_long < infinity ? (too_short + too_long) / 2 : 2 * length;
    }
    if (best.free.size() == 0) return false;
    remember(best.free - here_.free, here_.gradient - best.gradient);
    here_ = std::move(best);
    return true;
  }

  void remember(Matrix<R> move, Matrix<R> bend) {
    const double curvature = dot(move, bend);
    if (curvature <= 0) return;
    if (history_.size() == 10) history_.erase(history_.begin());
    history_.push_back({std::move(move), std::move(bend), curvature});
  }

  Objective objective_;
  Point here_;
  Buffer<Secant> history_;
};

}  // namespace ot::detail
