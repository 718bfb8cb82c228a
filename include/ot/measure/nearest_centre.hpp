// Finds the nearest of a few centres for each of many points. Distances are summed from differences, so an offset or
// an outlier costs no precision.
#pragma once

#include <array>
#include <ot/core/product.hpp>

namespace ot::detail {

/// One number for each row of a RowTile.
template <Real T>
struct TileValues {
  simd::Pack<T> packs[RowTile<T>::packs]{};

  [[nodiscard]] T operator[](Index row) const { return packs[row / simd::lanes<T>][row % simd::lanes<T>]; }
};

/// The squared distances from the rows of a tile to `Count` centres that follow each other in memory.
template <std::size_t Count, Real T>
[[gnu::always_inline]] inline std::array<TileValues<T>, Count> tile_distances(const RowTile<T>& tile,
                                                                              const T* centres) {
  std::array<TileValues<T>, Count> sums{};
  for (Index k = 0; k < tile.cols(); ++k) {
#pragma GCC unroll 4
    for (std::size_t c = 0; c < Count; ++c) {
      const T coordinate = centres[static_cast<Index>(c) * tile.cols() + k];
#pragma GCC unroll 4
      for (Index p = 0; p < RowTile<T>::packs; ++p) {
        const simd::Pack<T> offset = simd::load(tile.column(k) + p * simd::lanes<T>) - coordinate;
        sums[c].packs[p] += offset * offset;
      }
    }
  }
  return sums;
}

/// Writes the index of the nearest centre of each row of the tile; ties go to the first. Returns the squared distances.
template <Real T>
TileValues<T> nearest_centres(const RowTile<T>& tile, const RowMatrix<T>& centres, Index* labels) {
  TileValues<T> least = tile_distances<1>(tile, centres.data())[0];
  TileValues<T> winners;
  const auto offer = [&](const TileValues<T>& distances, Index centre) {
    const simd::Pack<T> label = simd::broadcast(static_cast<T>(centre));
#pragma GCC unroll 4
    for (Index p = 0; p < RowTile<T>::packs; ++p) {
      winners.packs[p] = distances.packs[p] < least.packs[p] ? label : winners.packs[p];
      least.packs[p] = simd::min(distances.packs[p], least.packs[p]);
    }
  };
  Index c = 1;
  for (; c + 2 <= centres.rows(); c += 2) {
    const auto pair = tile_distances<2>(tile, &centres(c, 0));
    offer(pair[0], c);
    offer(pair[1], c + 1);
  }
  if (c < centres.rows()) offer(tile_distances<1>(tile, &centres(c, 0))[0], c);
  const TileValues<T> found = winners;  // A copy, so that indexing does not push the loop's own out of registers.
  for (Index row = 0; row < tile.rows(); ++row) labels[row] = static_cast<Index>(found[row]);
  return least;
}

/// The index of the nearest centre of each point.
template <Real T>
IndexList nearest_centres(const SharedMatrix<T>& points, const RowMatrix<T>& centres) {
  IndexList labels(points.rows());
  parallel_ranges(points.rows(), 16 * RowTile<T>::height, 0.05 * static_cast<double>(centres.size()), [&](Range rows) {
    RowTile<T> tile;
    for (Index first = rows.begin; first < rows.end; first += RowTile<T>::height) {
      tile.load(points, first);
      nearest_centres(tile, centres, &labels[first]);
    }
  });
  return labels;
}

}  // namespace ot::detail
