// The monotone coupling of two sorted measures, which is optimal for every convex cost. It is walked from both ends
// to the medians: tails keep their relative accuracy however light they are, and two threads can share the work.
#pragma once

#include <ot/core/parallel.hpp>
#include <ot/solver/closed_form/line.hpp>

namespace ot::detail {

/// The state of one half of the walk.
struct WalkEnd {
  double source_left = 0;  ///< The mass of the current source that is still to be moved.
  double target_left = 0;
  double noise = 0;    ///< A bound on the rounding error in their difference.
  double dropped = 0;  ///< The differences that were put down to rounding.
};

/// Calls visit(i, j, mass) from one end up to the pair of medians, which is left out. A mass may be zero.
/// Running totals that agree to within rounding count as equal, so no sliver of mass crosses a gap between clusters.
/// `precision` is the relative precision of the weights.
template <Index Step, class Visit>
WalkEnd walk_half(const Line& x, const Line& y, double precision, Visit&& visit) {
  using Two = simd::VectorOf<double, 2 * sizeof(double)>::Type;  // Choosing by lane avoids an unpredictable branch.
  const double* a = x.mass;
  const double* b = y.mass;
  const Index last_i = x.median;
  const Index last_j = y.median;
  Index i = Step > 0 ? 0 : x.size - 1;
  Index j = Step > 0 ? 0 : y.size - 1;
  Two left{a[i], b[j]};
  double noise = 0;
  double dropped = 0;
  const auto move = [&](double mass) {
    noise += 2 * precision * mass + machine_epsilon * (left[0] + left[1]);
    visit(i, j, mass);
  };
  while (i != last_i && j != last_j) {
    const Two other{left[1], left[0]};
    const Two excess = left - other;
    const Two next{a[i + Step], b[j + Step]};
    move(simd::min(left[0], left[1]));
    if (std::abs(excess[0]) <= noise) {
      dropped += std::abs(excess[0]);
      noise = 0;
      left = next;
      i += Step;
      j += Step;
    } else {
      const auto source_spent = static_cast<Index>(std::bit_cast<std::uint64_t>(excess[0]) >> 63U);
      left = left < other ? next : excess;
      i += Step * source_spent;
      j += Step * (1 - source_spent);
    }
  }
  for (; i != last_i; i += Step) {
    move(left[0]);
    left = Two{a[i + Step], left[1] - left[0]};
  }
  for (; j != last_j; j += Step) {
    move(left[1]);
    left = Two{left[0] - left[1], b[j + Step]};
  }
  return {left[0], left[1], noise, dropped};
}

struct MedianPair {
  double mass;     ///< What moves between the two medians.
  double unmoved;  ///< The L1 error in the marginals of the whole coupling.
};

/// Runs half(step) for step = +1 and −1, as integral constants; each returns the result of its walk_half.
template <class Half>
MedianPair walk_both_halves(const Line& x, const Line& y, const Half& half) {
  WalkEnd lower;
  WalkEnd upper;
  parallel_for(2, 2.0 * static_cast<double>(x.size + y.size), [&](Index side) {
    if (side == 0) lower = half(std::integral_constant<Index, 1>{});
    if (side == 1) upper = half(std::integral_constant<Index, -1>{});
  });
  const double supply = lower.source_left - (x.mass[x.median] - upper.source_left);
  const double demand = lower.target_left - (y.mass[y.median] - upper.target_left);
  const double mass = std::min(supply, demand) > lower.noise + upper.noise ? std::min(supply, demand) : 0;
  return {mass, lower.dropped + upper.dropped + std::abs(supply - mass) + std::abs(demand - mass)};
}

/// Folds value = step(value, xᵢ − yⱼ, mass) over the coupling, from 0 at each end; `join` combines the two halves.
template <class Step, class Join>
double fold_coupling(const Line& x, const Line& y, double precision, Step step, Join join) {
  std::array<double, 2> halves{};
  const MedianPair middle = walk_both_halves(x, y, [&](auto direction) {
    double value = 0;
    const WalkEnd end = walk_half<direction()>(x, y, precision, [&](Index i, Index j, double mass) {
      value = step(value, x.position[i] - y.position[j], mass);
    });
    halves[direction() > 0 ? 0 : 1] = value;
    return end;
  });
  return step(join(halves[0], halves[1]), x.position[x.median] - y.position[y.median], middle.mass);
}

/// The optimal cost when `shift` is added to every position of x.
template <std::invocable<double> Power>
double line_cost(const Line& x, const Line& y, Power power, double shift = 0) {
  const auto add = [=](double sum, double difference, double mass) { return sum + mass * power(difference + shift); };
  return fold_coupling(x, y, machine_epsilon, add, std::plus{});
}

/// W∞, the longest distance that any mass travels.
template <Real T>
double longest_move(const Line& x, const Line& y, T precision) {
  const auto longer = [](double a, double b) { return std::max(a, b); };
  const auto add = [=](double longest, double difference, double mass) {
    return mass > 0 ? longer(longest, std::abs(difference)) : longest;
  };
  return fold_coupling(x, y, precision, add, longer);
}

/// The optimal cost between n and m sorted positions, each set of total mass 1 in equal weights.
template <Real T>
double uniform_line_cost(const T* x, Index n, const T* y, Index m, LinePower power, double shift = 0) {
  if (n < m) return uniform_line_cost(y, m, x, n, power, -shift);
  double sum = 0;
  if (n == m) {
    constexpr Index width = simd::lanes<double>;
    simd::Doubles sums{};
    Index i = 0;
    const auto add_packs = [&](const auto& cost) {
      const auto at = [&](Index k) { return cost(simd::load_doubles(x + k) - simd::load_doubles(y + k) + shift); };
      for (; i + 2 * width <= n; i += 2 * width) sums += at(i) + at(i + width);
    };
    power.p() == 2 ? add_packs([](simd::Doubles t) { return t * t; }) : add_packs(power);
    for (; i < n; ++i) sum += power(static_cast<double>(x[i]) - y[i] + shift);
    return (sum + simd::sum(sums)) / static_cast<double>(n);
  }
  // In units of 1/(n m) a source weighs m and a target n, so a source meets at most two targets.
  Index room = n;
  for (Index i = 0, j = 0; i < n; ++i) {
    const Index first = std::min(room, m);
    const auto spills = static_cast<Index>(room < m);
    sum += static_cast<double>(first) * power(static_cast<double>(x[i]) - y[j] + shift) +
           static_cast<double>(m - first) * power(static_cast<double>(x[i]) - y[j + spills] + shift);
    j += spills;
    room += spills * n - m;
  }
  return sum / (static_cast<double>(n) * static_cast<double>(m));
}

}  // namespace ot::detail
