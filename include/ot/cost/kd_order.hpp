// Orders points so that neighbours in the order are neighbours in space. Every cut falls on a multiple of a power of
// two, so each aligned run of 2ᵏ points is one cell of a kd-tree, and the order is all there is to store.
#pragma once

#include <bit>
#include <ot/core/parallel.hpp>

namespace ot::detail {

/// The number of points in the first child of a cell of `count` ≥ 2.
inline Index kd_split(Index count) { return static_cast<Index>(std::bit_floor(static_cast<std::size_t>(count - 1))); }

class KdSorter {
 public:
  explicit KdSorter(const RowMatrix<double>& points) : points_(points), entries_(points.rows()) {
    for (Index i = 0; i < entries_.size(); ++i) entries_[i].index = i;
  }

  IndexList order() {
    Buffer<Range> cells;
    split({0, entries_.size()}, std::max<Index>(entries_.size() / 4, 256), &cells);
    parallel_for(cells.size(), 50.0 * static_cast<double>(entries_.size()),
                 [&](Index cell) { split(cells[cell], 2, nullptr); });
    IndexList order(entries_.size());
    for (Index i = 0; i < order.size(); ++i) order[i] = entries_[i].index;
    return order;
  }

 private:
  struct Entry {
    double key = 0;
    Index index = 0;
  };

  void split(Range cell, Index smallest, Buffer<Range>* unfinished) {
    if (cell.size() <= smallest) {
      if (unfinished != nullptr) unfinished->push_back(cell);
      return;
    }
    const Index axis = widest_axis(cell);
    for (Index i = cell.begin; i < cell.end; ++i) entries_[i].key = points_(entries_[i].index, axis);
    const Index middle = cell.begin + kd_split(cell.size());
    select(cell, middle);
    split({cell.begin, middle}, smallest, unfinished);
    split({middle, cell.end}, smallest, unfinished);
  }

  /// The axis of the largest variance, judged on a sample.
  [[nodiscard]] Index widest_axis(Range cell) const {
    const Index step = (cell.size() / 32) | 1;
    const auto samples = static_cast<double>(divide_up(cell.size(), step));
    Index widest = 0;
    double most = -1;
    for (Index axis = 0; axis < points_.cols(); ++axis) {
      const double origin = points_(entries_[cell.begin].index, axis);
      double sum = 0;
      double squares = 0;
      for (Index i = cell.begin + step; i < cell.end; i += step) {
        const double offset = points_(entries_[i].index, axis) - origin;
        sum += offset;
        squares += offset * offset;
      }
      const double spread = squares * samples - sum * sum;
      widest = spread > most ? axis : widest;
      most = std::max(most, spread);
    }
    return widest;
  }

  /// Ties go by index, which keeps the cells of a grid whole.
  static bool before(const Entry& a, const Entry& b) {
    return static_cast<bool>(static_cast<int>(a.key < b.key) |
                             (static_cast<int>(a.key == b.key) & static_cast<int>(a.index < b.index)));
  }

  /// Moves the lowest keys before `middle`. It is std::nth_element without the unpredictable branches.
  void select(Range cell, Index middle) {
    for (int tries = 0; cell.begin < middle && middle < cell.end; ++tries) {
      Entry* first = &entries_[cell.begin];
      Entry* last = first + cell.size() - 1;
      if (tries == 64) return std::nth_element(first, &entries_[middle], last + 1, before);
      Entry* centre = first + cell.size() / 2;
      const bool ascending = before(*first, *centre);
      Entry* outer = ascending == before(*first, *last) ? last : first;
      std::swap(*last, ascending == before(*centre, *last) ? *centre : *outer);
      const Entry pivot = *last;
      Entry* boundary = first;
      for (Entry* entry = first; entry < last; ++entry) {
        const Entry moved = *entry;
        *entry = *boundary;
        *boundary = moved;
        boundary += static_cast<Index>(before(moved, pivot));
      }
      std::swap(*boundary, *last);
      const Index place = cell.begin + (boundary - first);
      cell = place < middle ? Range{place + 1, cell.end} : Range{cell.begin, place};
    }
  }

  const RowMatrix<double>& points_;
  Buffer<Entry> entries_;
};

/// The rows of `points` in kd order.
inline IndexList kd_order(const RowMatrix<double>& points) { return KdSorter(points).order(); }

}  // namespace ot::detail
