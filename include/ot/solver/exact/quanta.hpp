// Masses as 128-bit integers, so that flows add up exactly. The top bits hold the mass, to one part in 2⁷⁵ of the
// total. The low 48 hold a random perturbation: no two sets of points then balance exactly, so every pivot makes
// progress however degenerate the problem is, and rounding the perturbation away leaves an optimal plan.
#pragma once

#include <array>
#include <functional>
#include <ot/core/random.hpp>

namespace ot::detail {

__extension__ using Quanta = __int128;

/// Above any flow, even with one added or taken away.
inline constexpr Quanta unlimited_flow = Quanta{1} << 126;

class MassScale {
 public:
  MassScale() = default;

  /// For masses that add up to at most `total`. The unit is a power of two, so whole numbers stay exact.
  explicit MassScale(double total) {
    const int shift = 75 - perturbation_bits - std::ilogb(total);
    to_coarse_ = {std::ldexp(1.0, shift / 2), std::ldexp(1.0, shift - shift / 2)};
  }

  /// A positive mass too small to resolve still gets one unit.
  [[nodiscard]] Quanta quantise(double mass) const {
    const double coarse = mass * to_coarse_[0] * to_coarse_[1];
    const auto whole = static_cast<std::int64_t>(coarse);
    const auto fraction = static_cast<std::int64_t>((coarse - static_cast<double>(whole)) * 0x1p48);
    return std::max<Quanta>(Quanta{whole} * unit + fraction, mass > 0 ? 1 : 0) * unit;
  }

  static Quanta unperturbed(Quanta quanta) { return (quanta + unit / 2) & ~(unit - 1); }

  [[nodiscard]] double mass(Quanta quanta) const {
    const Quanta units = unperturbed(quanta) >> perturbation_bits;
    const auto whole = static_cast<double>(static_cast<std::int64_t>(units >> perturbation_bits));
    const auto fraction = static_cast<double>(static_cast<std::int64_t>(units & (unit - 1)));
    return (whole + fraction * 0x1p-48) / to_coarse_[0] / to_coarse_[1];
  }

  /// Adds a positive perturbation to each amount. It totals the same on every call, an eighth of a unit.
  template <class Item, class Amount = std::identity>
  static void perturb(Buffer<Item>& items, std::uint64_t seed, Amount amount = {}) {
    constexpr auto total = static_cast<Index>(unit / 8);
    const Index share = total / items.size();
    Random random(seed);
    // Each gets the distance between two jittered marks on a line, so the noise never piles up.
    Index mark = 0;
    for (Index k = 0; k < items.size(); ++k) {
      const auto jitter = static_cast<Index>(random.uniform() * static_cast<double>(share));
      const Index next = k + 1 < items.size() ? k * share + share / 2 + jitter : total;
      std::invoke(amount, items[k]) += next - mark;
      mark = next;
    }
  }

 private:
  static constexpr int perturbation_bits = 48;
  static constexpr Quanta unit = Quanta{1} << perturbation_bits;

  std::array<double, 2> to_coarse_{1, 1};  // Two factors, since their product may overflow.
};

}  // namespace ot::detail
