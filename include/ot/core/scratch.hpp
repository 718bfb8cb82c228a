// Uninitialised working memory. Large blocks ask for huge pages: touching 4 KiB pages for the first time would
// otherwise take as long as sorting what is in them.
#pragma once

#include <memory>
#include <new>
#include <ot/core/scalar.hpp>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace ot::detail {

/// A hint for memory that has not been touched yet.
template <class T>
void prefer_huge_pages([[maybe_unused]] T* data, [[maybe_unused]] Index count) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = std::size_t{1} << 21U;
  void* first = data;
  std::size_t bytes = static_cast<std::size_t>(count) * sizeof(T);
  if (std::align(huge_page, huge_page, first, bytes) != nullptr) {
    madvise(first, bytes - bytes % huge_page, MADV_HUGEPAGE);
  }
#endif
}

template <class T>
  requires std::is_trivially_copyable_v<T>
class Scratch {
 public:
  Scratch() = default;
  explicit Scratch(Index count) { reserve(count); }

  /// Makes room for `count` elements. The contents are lost if it has to grow.
  T* reserve(Index count) {
    if (count > capacity_) {
      data_.reset(static_cast<T*>(::operator new(static_cast<std::size_t>(count) * sizeof(T), cache_line)));
      capacity_ = count;
      prefer_huge_pages(data(), count);
    }
    return data();
  }

  [[nodiscard]] T* data() { return data_.get(); }
  [[nodiscard]] const T* data() const { return data_.get(); }
  T& operator[](Index i) { return data()[i]; }
  const T& operator[](Index i) const { return data()[i]; }

 private:
  static constexpr std::align_val_t cache_line{64};
  struct Release {
    void operator()(T* data) const { ::operator delete(data, cache_line); }
  };

  std::unique_ptr<T, Release> data_;
  Index capacity_ = 0;
};

/// One default-constructed workspace for each thread of a parallel_for.
template <class Workspace>
class PerWorker {
 public:
  explicit PerWorker(Index workers) : slots_(static_cast<std::size_t>(workers)) {}

  Workspace& operator[](Index worker) { return slots_[static_cast<std::size_t>(worker)].workspace; }

 private:
  struct alignas(64) Slot {
    Workspace workspace;
  };
  std::vector<Slot> slots_;
};

}  // namespace ot::detail
