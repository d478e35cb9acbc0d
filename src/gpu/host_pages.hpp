#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace tutti::gpu {

/// A cache of pages that the driver has said are not its own, which spares a program's host buffers the query. Such a
/// page can become a GPU's only after the driver has mapped its address, so the plug-in watches the driver's calls of
/// mmap and clears the cache. Thread-safe.
class HostPages {
 public:
  /// The words through which the driver calls mmap and mmap64.
  using Slots = std::array<void* const*, 2>;

  /// Until this is called, and once another library has changed a slot, the cache is not valid.
  void watch(Slots slots, void* hook) {
    slots_ = slots;
    hook_ = hook;
  }

  [[gnu::always_inline]] bool is_valid() const {
    return __atomic_load_n(slots_[0], __ATOMIC_RELAXED) == hook_ &&
           __atomic_load_n(slots_[1], __ATOMIC_RELAXED) == hook_;
  }

  [[gnu::always_inline]] bool has(const void* address) const {
    const std::uintptr_t page = page_of(address);
    return pages_[page % pages_.size()].load(std::memory_order_relaxed) == page;
  }

  void add(const void* address) {
    const std::uintptr_t page = page_of(address);
    pages_[page % pages_.size()].store(page, std::memory_order_relaxed);
  }

  void clear() {
    for (auto& page : pages_) page.store(0, std::memory_order_relaxed);
  }

 private:
  static std::uintptr_t page_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address) >> 12; }

  static constexpr void* unwatched = nullptr;

  std::array<std::atomic<std::uintptr_t>, 4096> pages_{};
  Slots slots_ = {&unwatched, &unwatched};
  const void* hook_ = this;
};

}  // namespace tutti::gpu
