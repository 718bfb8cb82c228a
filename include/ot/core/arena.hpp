// One large block of uninitialised memory that threads take pieces of. Pages cost nothing until they are written.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <ot/core/scalar.hpp>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace ot::detail {

class Arena {
 public:
  static constexpr Index alignment = 64;

  /// Gives up all pieces, and makes room for `bytes`.
  void reset(Index bytes) {
    used_ = 0;
    if (bytes <= capacity_) return;
    constexpr Index huge_page = Index{2} << 20;
    const Index boundary = bytes >= huge_page ? huge_page : alignment;
    auto space = static_cast<std::size_t>(bytes + boundary);
    block_.reset();
    block_ = std::make_unique_for_overwrite<std::byte[]>(space);
    void* start = block_.get();
    start_ = static_cast<std::byte*>(
        std::align(static_cast<std::size_t>(boundary), static_cast<std::size_t>(bytes), start, space));
    capacity_ = bytes;
#ifdef MADV_HUGEPAGE
    // Faulting in small pages would take longer than filling them.
    if (boundary == huge_page) madvise(start_, static_cast<std::size_t>(bytes), MADV_HUGEPAGE);
#endif
  }

  /// The room that `count` values use up.
  template <class T>
  static constexpr Index footprint(Index count) {
    return round_up(count * static_cast<Index>(sizeof(T)), alignment);
  }

  /// A copy of `count` values. The caller keeps the total within what it asked for.
  template <class T>
  const T* keep(const T* values, Index count) {
    T* copy = reinterpret_cast<T*>(start_ + used_.fetch_add(footprint<T>(count), std::memory_order_relaxed));
    std::uninitialized_copy_n(values, count, copy);
    return copy;
  }

 private:
  std::unique_ptr<std::byte[]> block_;
  std::byte* start_ = nullptr;
  Index capacity_ = 0;
  std::atomic<Index> used_ = 0;
};

}  // namespace ot::detail
