#include "memory/shared_heaps.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <new>
#include <thread>

namespace tutti {

bool SharedHeaps::keep_reserve(bool holds_buffers) const {
  const auto machine_bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  const std::size_t bytes = peers_->visible_heap.bytes;
  return is_open() && bytes >= std::min(machine_bytes / 2, (holds_buffers ? 16 : 1) * least_bytes) &&
         heap_->reserve_from(bytes - std::min(bytes / 4, 2 * kib * mib));
}

std::byte* SharedHeaps::allocate_staging(std::size_t bytes) const {
  bytes += staging_offset_bytes;
  std::byte* block = if_visible(heap_->allocate(bytes, 2 * staging_offset_bytes), bytes);
  return block != nullptr ? block + staging_offset_bytes : nullptr;
}

std::byte* SharedHeaps::demand(std::size_t bytes) const {
  constexpr int most_tries = 30'000;
  for (int tries = 0; tries < most_tries; ++tries) {
    if (std::byte* block = if_visible(heap_->allocate_from_all(bytes), bytes)) return block;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  throw std::bad_alloc();
}

std::byte* SharedHeaps::if_visible(void* block, std::size_t bytes) const {
  if (block == nullptr || holds(block, bytes)) return static_cast<std::byte*>(block);
  release(block);
  return nullptr;
}

}  // namespace tutti
