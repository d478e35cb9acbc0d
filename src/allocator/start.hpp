#pragma once

#include "memory/heap.hpp"

namespace tutti::allocator {

/// Where the malloc family's calls go. Written once, by the first call, which comes before a second thread can exist.
struct alignas(line_bytes) Routes {
  /// Smaller blocks go to the next allocator; all do if there is no heap.
  std::size_t least_bytes = 0;
  // The heap's extent, copied here so that `free` reads one cache line.
  std::uintptr_t base = 0;
  std::size_t capacity_bytes = 0;

  // The next allocator. Null until started.
  void* (*malloc)(std::size_t) = nullptr;
  void (*free)(void*) = nullptr;
  void* (*calloc)(std::size_t, std::size_t) = nullptr;
  void* (*realloc)(void*, std::size_t) = nullptr;
  void* (*aligned_alloc)(std::size_t, std::size_t) = nullptr;
  void* (*memalign)(std::size_t, std::size_t) = nullptr;
  int (*posix_memalign)(void**, std::size_t, std::size_t) = nullptr;
  std::size_t (*malloc_usable_size)(void*) = nullptr;

  Heap* heap = nullptr;
  bool started = false;

  bool in_heap(const void* block) const { return reinterpret_cast<std::uintptr_t>(block) - base < capacity_bytes; }
};

inline constinit Routes routes;

/// Fills in `routes`. False in a call that the lookup of the next allocator makes itself, which then has to fail.
bool start();

inline bool ready() { return routes.started || start(); }

}  // namespace tutti::allocator
