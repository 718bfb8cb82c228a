// Transport on a circle (Delon, Salomon and Sobolevski, 2010). Unroll both measures periodically, and match the
// quantile t of the source with the quantile t + θ of the target. The cost is convex and piecewise linear in θ. At
// the corner where its slope changes sign no mass crosses some point of the circle, so cutting there leaves a line.
#pragma once

#include <ot/solver/closed_form/line_coupling.hpp>

namespace ot::detail {

/// Sorted atoms repeated every period: atom k + size is atom k one turn later.
class UnrolledLine {
 public:
  UnrolledLine(const Line& line, double period) : line_(line), period_(period), quantiles_(line.size) {
    AccurateSum running;
    for (Index k = 0; k < line.size; ++k) {
      running += line.mass[k];
      quantiles_[k] = running.value();
    }
    total_ = running.value();
    for (double& quantile : quantiles_) quantile /= total_;
  }

  struct Atom {
    Index rank = 0;
    double turn = 0;
  };

  [[nodiscard]] Index size() const { return line_.size; }
  [[nodiscard]] double position(Atom atom) const { return line_.position[atom.rank] + atom.turn * period_; }
  /// The quantile at which the atom ends.
  [[nodiscard]] double end(Atom atom) const { return quantiles_[atom.rank] + atom.turn; }
  [[nodiscard]] Atom next(Atom atom) const {
    return atom.rank + 1 == size() ? Atom{0, atom.turn + 1} : Atom{atom.rank + 1, atom.turn};
  }

  [[nodiscard]] Atom at_quantile(double quantile) const {
    const double turn = std::floor(quantile);
    return {std::upper_bound(quantiles_.begin(), quantiles_.end() - 1, quantile - turn) - quantiles_.begin(), turn};
  }

  /// One turn from `first` on, written to `storage`.
  Line cut(Atom first, Scratch<double>& storage) const {
    double* positions = storage.reserve(2 * size());
    for (Index k = 0; k < size(); ++k, first = next(first)) {
      positions[k] = position(first);
      positions[size() + k] = line_.mass[first.rank];
    }
    return make_line(positions, positions + size(), size(), total_);
  }

 private:
  Line line_;
  double period_;
  double total_ = 0;
  Buffer<double> quantiles_;
};

template <std::invocable<double> Power>
class CircleTransport {
 public:
  CircleTransport(const Line& x, const Line& y, double period, Power power)
      : x_(x, period), y_(y, period), power_(power) {
    find_corner();
  }

  /// Fills `flows`, by rank, and returns the cost and the L1 error of the marginals.
  std::pair<double, double> couple(Flows& flows) const {
    const Atom first_x = x_.next(falling_.source_at_corner);
    const Atom first_y = y_.next(falling_.target_at_corner);
    Scratch<double> x_storage;
    Scratch<double> y_storage;
    const Line x = x_.cut(first_x, x_storage);
    const Line y = y_.cut(first_y, y_storage);
    const double unmoved = monotone_flows(x, y, flows);
    double cost = 0;
    for (Flow& flow : flows) {
      cost += flow.mass * power_(x.position[flow.row] - y.position[flow.col]);
      flow = flow_at((flow.row + first_x.rank) % x.size, (flow.col + first_y.rank) % y.size, flow.mass);
    }
    return {cost, unmoved};
  }

  /// The potentials of either neighbouring piece drift by its slope in each turn. One mixture of them is periodic.
  void potentials(double* f, double* g) const {
    std::fill_n(f, x_.size(), 0.0);
    std::fill_n(g, y_.size(), 0.0);
    const double span = rising_.slope - falling_.slope;
    add_potentials(falling_, span > 0 ? rising_.slope / span : 1, f, g);
    add_potentials(rising_, span > 0 ? -falling_.slope / span : 0, f, g);
  }

 private:
  using Atom = UnrolledLine::Atom;

  /// The linear piece of the cost that holds θ.
  struct Piece {
    double theta = 0;
    double slope = 0;
    double begin = -infinity;
    double end = infinity;
    Atom source_at_corner;  ///< The two atoms that end together when θ is at the end of the piece.
    Atom target_at_corner;
  };

  /// Goes once round the coupling for θ. Calls visit(source, target, source_ends, lead) before each step,
  /// where `lead` is the share of the mass by which the target outlasts the source.
  template <class Visit>
  void go_round(double theta, const Visit& visit) const {
    Atom source;
    Atom target = y_.at_quantile(theta);
    for (Index sources = x_.size(), targets = y_.size(); sources + targets > 0;) {
      const double lead = y_.end(target) - theta - x_.end(source);
      const bool source_ends = targets == 0 || (sources > 1 && lead >= 0);
      visit(source, target, source_ends, lead);
      if (source_ends) {
        source = x_.next(source);
        --sources;
      } else {
        target = y_.next(target);
        --targets;
      }
    }
  }

  [[nodiscard]] double cost(Atom source, Atom target) const {
    return power_(x_.position(source) - y_.position(target));
  }

  [[nodiscard]] Piece piece_at(double theta) const {
    Piece piece;
    piece.theta = theta;
    go_round(theta, [&](Atom source, Atom target, bool source_ends, double lead) {
      if (!source_ends) {
        piece.slope += cost(source, y_.next(target)) - cost(source, target);
        piece.begin = std::max(piece.begin, theta + lead);
      } else if (theta + lead < piece.end) {
        piece.end = theta + lead;
        piece.source_at_corner = source;
        piece.target_at_corner = target;
      }
    });
    return piece;
  }

  /// False position on the slope, with a bisection whenever that fails to halve the bracket.
  void find_corner() {
    falling_ = piece_at(-2);
    rising_ = piece_at(2);
    for (double previous_width = infinity; falling_.slope < 0;) {
      const double low = std::max(falling_.end, falling_.theta);
      const double width = std::min(rising_.begin, rising_.theta) - low;
      if (width <= 4 * machine_epsilon) return;
      const double secant = std::clamp(falling_.slope / (falling_.slope - rising_.slope), 0x1p-10, 1 - 0x1p-10);
      const Piece piece = piece_at(low + width * (width < previous_width / 2 ? secant : 0.5));
      (piece.slope <= 0 ? falling_ : rising_) = piece;
      previous_width = width;
    }
  }

  void add_potentials(const Piece& piece, double share, double* f, double* g) const {
    double source_potential = 0;
    go_round(piece.theta, [&](Atom source, Atom target, bool source_ends, double) {
      if (source_ends) {
        f[source.rank] += share * source_potential;
        source_potential += cost(x_.next(source), target) - cost(source, target);
      } else {
        g[target.rank] += share * (cost(source, target) - source_potential - target.turn * piece.slope);
      }
    });
  }

  UnrolledLine x_;
  UnrolledLine y_;
  Power power_;
  Piece falling_;
  Piece rising_;
};

}  // namespace ot::detail
