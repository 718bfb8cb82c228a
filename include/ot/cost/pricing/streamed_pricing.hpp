// Pricing for any bound cost: one pass over its tiles, in the direction in which they are cheapest to read.
#pragma once

#include <numeric>
#include <ot/cost/pricing/shortlist.hpp>

namespace ot::detail {

/// Visits 0, ..., count − 1 in a scattered order that `start` shifts. Sorted columns then do not each displace the
/// last from a shortlist, and rows with tied costs pick different columns.
template <std::invocable<Index> Visit>
void visit_scattered(Index count, Index start, const Visit& visit) {
  Index step = std::max<Index>(count * 382 / 1000, 1);
  while (std::gcd(step, count) != 1) ++step;
  for (Index k = 0, at = start % count; k < count; ++k, at = at + step < count ? at + step : at + step - count) {
    visit(at);
  }
}

template <BoundCost C>
class StreamedPricing final : public Pricing {
 public:
  explicit StreamedPricing(const C& cost) : cost_(cost), transposed_(cost.transposed()) {}

  Pairs below(const Eigen::VectorXd& f, const Eigen::VectorXd& g, Index most) override {
    ++passes_;
    const bool by_row = cost_.reads_by_row();
    const Index grain = by_row ? 4 * width : std::min(tile_length, round_up(divide_up(f.size(), 8), width));
    return collect_pairs(f.size(), grain, 0.5 * static_cast<double>(g.size()), [&](Range rows, Pairs& found) {
      Buffer<Shortlist> lists(divide_up(rows.size(), width));
      for (Index p = 0; p < lists.size(); ++p) lists[p].reset(f, rows.begin + p * width, most);
      Tile tile{};
      by_row ? scan_along_rows(rows, g, tile, lists) : scan_down_columns(rows, g, tile, lists);
      for (const Shortlist& list : lists) list.flush(found);
      fill_costs(cost_, found);
    });
  }

 private:
  static constexpr Index width = Shortlist::width;
  static constexpr Index tile_length = 256;
  static constexpr Index tile_stride = tile_length + 8;
  using Tile = std::array<double, 8 * tile_stride>;

  void scan_along_rows(Range rows, const Eigen::VectorXd& g, Tile& tile, Buffer<Shortlist>& lists) const {
    for (Index p = 0; p < lists.size(); ++p) {
      const Range pack{rows.begin + p * width, std::min(rows.end, rows.begin + (p + 1) * width)};
      // Consecutive tiles suit the memory system; starting at different columns spreads ties.
      const Index start = (pack.begin * g.size() / cost_.rows() + (passes_ - 1) * 97) % g.size();
      for (const Range span : {Range{start, g.size()}, Range{0, start}}) {
        for (Index first = span.begin; first < span.end; first += tile_length) {
          const Range cols{first, std::min(span.end, first + tile_length)};
          cost_.tile(pack, cols, tile.data(), tile_stride);
          offer_columns(tile.data(), cols, g, lists[p]);
        }
      }
    }
  }

  /// The tile has one line per row. The few columns that hold a low value are turned into packs.
  static void offer_columns(const double* tile, Range cols, const Eigen::VectorXd& g, Shortlist& list) {
    for (Index c = 0; c < cols.size(); c += width) {
      const simd::Doubles potentials = simd::load_first(&g[cols.begin + c], cols.size() - c, -infinity);
      const simd::Doubles limit = list.limit();
      simd::Doubles excess = simd::broadcast(infinity);
#pragma GCC unroll 8
      for (Index r = 0; r < width; ++r) {
        excess = simd::min(simd::load(tile + r * tile_stride + c) - potentials - limit[r], excess);
      }
      simd::for_each_lane(simd::lanes_below(excess, simd::Doubles{}), [&](Index lane) {
        simd::Doubles column{};
#pragma GCC unroll 8
        for (Index r = 0; r < width; ++r) column[r] = tile[r * tile_stride + c + lane];
        list.offer(column - g[cols.begin + c + lane], cols.begin + c + lane);
      });
    }
  }

  void scan_down_columns(Range rows, const Eigen::VectorXd& g, Tile& tile, Buffer<Shortlist>& lists) const {
    visit_scattered(divide_up(g.size(), 8), rows.begin + passes_ * 97, [&](Index strip) {
      const Range cols = task_range(strip, 8, g.size());
      transposed_.tile(cols, rows, tile.data(), tile_stride);
      for (Index p = 0; p < lists.size(); ++p) {
        for (Index j = cols.begin; j < cols.end; ++j) {
          lists[p].offer(simd::load(tile.data() + (j - cols.begin) * tile_stride + p * width) - g[j], j);
        }
      }
    });
  }

  C cost_;
  C transposed_;
  Index passes_ = 0;
};

}  // namespace ot::detail
