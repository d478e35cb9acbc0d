// The malloc family. A small block costs one comparison and a jump to the next allocator, which also gets whatever the
// heap cannot hold and every invalid argument. Before the first call no size counts as small, so only the path of large
// blocks has to check whether the library has started.

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "allocator/start.hpp"
#include "memory/process_heap.hpp"

namespace tutti::allocator {
namespace {

void* out_of_memory() {
  errno = ENOMEM;
  return nullptr;
}

/// Null if the block is for the next allocator.
void* from_heap(std::size_t bytes, std::size_t alignment = line_bytes) {
  const bool suits = routes.heap != nullptr && bytes >= routes.least_bytes && std::has_single_bit(alignment);
  return suits ? routes.heap->allocate(bytes, alignment) : nullptr;
}

[[gnu::noinline]] void* allocate_large(std::size_t bytes) {
  if (!ready()) return out_of_memory();
  void* block = from_heap(bytes);
  return block != nullptr ? block : routes.malloc(bytes);
}

[[gnu::noinline]] void* allocate_large_zeroed(std::size_t bytes) {
  if (!ready()) return out_of_memory();
  void* block = routes.heap != nullptr && bytes >= routes.least_bytes ? routes.heap->allocate_zeroed(bytes) : nullptr;
  return block != nullptr ? block : routes.calloc(1, bytes);
}

[[gnu::noinline]] void free_first(void* block) {
  if (block != nullptr && ready()) routes.free(block);
}

void* reallocate_in_heap(void* block, std::size_t bytes) {
  Heap& heap = *routes.heap;
  if (bytes >= routes.least_bytes && heap.resize(block, bytes)) return block;
  void* moved = nullptr;
  if (bytes != 0) {
    moved = allocate_large(bytes);
    if (moved == nullptr) return heap.resize(block, bytes) ? block : nullptr;
    std::memcpy(moved, block, std::min(bytes, heap.usable_bytes(block)));
  }
  heap.release(block);
  return moved;
}

[[gnu::noinline]] void* reallocate_large(void* block, std::size_t bytes) {
  if (!ready()) return out_of_memory();
  if (routes.in_heap(block)) return reallocate_in_heap(block, bytes);
  void* moved = from_heap(bytes);
  if (moved == nullptr) return routes.realloc(block, bytes);
  if (block != nullptr) std::memcpy(moved, block, std::min(bytes, routes.malloc_usable_size(block)));
  routes.free(block);
  return moved;
}

/// Starts the library if the program's `malloc` leads here, which it does not if another allocator stands in front.
[[gnu::constructor]] void start_if_in_use() {
  void* volatile block = std::malloc(1);
  std::free(block);
}

}  // namespace
}  // namespace tutti::allocator

using namespace tutti::allocator;

#pragma GCC visibility push(default)
extern "C" {

void* malloc(std::size_t bytes) noexcept {
  return bytes < routes.least_bytes ? routes.malloc(bytes) : allocate_large(bytes);
}

void free(void* block) noexcept {
  if (routes.in_heap(block)) return routes.heap->release(block);
  routes.free != nullptr ? routes.free(block) : free_first(block);
}

void* calloc(std::size_t count, std::size_t each_bytes) noexcept {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, each_bytes, &bytes)) return out_of_memory();
  return bytes < routes.least_bytes ? routes.calloc(count, each_bytes) : allocate_large_zeroed(bytes);
}

void* realloc(void* block, std::size_t bytes) noexcept {
  const bool stays_small = bytes < routes.least_bytes && !routes.in_heap(block);
  return stays_small ? routes.realloc(block, bytes) : reallocate_large(block, bytes);
}

void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  if (!ready()) return out_of_memory();
  void* block = from_heap(bytes, alignment);
  return block != nullptr ? block : routes.aligned_alloc(alignment, bytes);
}

void* memalign(std::size_t alignment, std::size_t bytes) noexcept {
  if (!ready()) return out_of_memory();
  void* block = from_heap(bytes, alignment);
  return block != nullptr ? block : routes.memalign(alignment, bytes);
}

int posix_memalign(void** result, std::size_t alignment, std::size_t bytes) noexcept {
  if (!ready()) return ENOMEM;
  void* block = alignment >= sizeof(void*) ? from_heap(bytes, alignment) : nullptr;
  if (block == nullptr) return routes.posix_memalign(result, alignment, bytes);
  *result = block;
  return 0;
}

std::size_t malloc_usable_size(void* block) noexcept {
  if (routes.in_heap(block)) return routes.heap->usable_bytes(block);
  return ready() ? routes.malloc_usable_size(block) : 0;
}

// An allocator in front of this one may lack the next three. So they call the program's functions, not this file's.

void* reallocarray(void* block, std::size_t count, std::size_t each_bytes) noexcept {
  std::size_t bytes = 0;
  return __builtin_mul_overflow(count, each_bytes, &bytes) ? out_of_memory() : realloc(block, bytes);
}

void* valloc(std::size_t bytes) noexcept { return memalign(getpagesize(), bytes); }

void* pvalloc(std::size_t bytes) noexcept {
  const std::size_t whole = tutti::round_up(bytes, getpagesize());
  return whole < bytes ? out_of_memory() : memalign(getpagesize(), whole);
}

[[gnu::visibility("default")]] tutti::Heap* tutti_shared_heap() { return routes.heap; }
}
#pragma GCC visibility pop
