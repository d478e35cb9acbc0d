#include "memory/commons.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <new>
#include <thread>

namespace tutti {

bool Commons::is_ample() const {
  const auto machine_bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  return is_open() && peers_->visible_heap.bytes >= std::min(machine_bytes / 2, 16 * kib * mib);
}

std::byte* Commons::demand(std::size_t bytes) const {
  constexpr int most_tries = 30'000;
  for (int tries = 0; tries < most_tries; ++tries) {
    if (std::byte* block = allocate(bytes)) return block;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  throw std::bad_alloc();
}

std::byte* Commons::if_visible(void* block, std::size_t bytes) const {
  if (block == nullptr || holds(block, bytes)) return static_cast<std::byte*>(block);
  release(block);
  return nullptr;
}

}  // namespace tutti
