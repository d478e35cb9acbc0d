#pragma once

#include <cstdint>
#include <memory>

#include "memory/heap.hpp"
#include "memory/peers.hpp"

namespace tutti {

/// The heaps of a node's ranks, as a place for data that outlasts the call which puts it there. Ranks name a byte by
/// its owner and its offset. Thread-safe.
class SharedHeaps {
 public:
  /// The least that a heap needs for Tutti's own copies.
  static constexpr std::size_t least_bytes = kib * mib;

  /// `heap` is this rank's, or null.
  SharedHeaps(Heap* heap, std::shared_ptr<const Peers> peers) : heap_(heap), peers_(std::move(peers)) {}

  /// Whether this rank has a heap, and reaches all others.
  bool is_open() const { return heap_ != nullptr && peers_->has_heaps; }

  /// Reserves a part of the heap for `demand`, whatever else fills it. False if the heap is too small or too full for
  /// that. It has to be larger if it `holds_buffers` of the program's too.
  bool keep_reserve(bool holds_buffers) const;

  /// A block that peers can reach, or null.
  std::byte* allocate_zeroed(std::size_t bytes) const { return if_visible(heap_->allocate_zeroed(bytes), bytes); }

  /// The same for a staging buffer, which is not cleared and starts at `staging_offset_bytes` in its page.
  std::byte* allocate_staging(std::size_t bytes) const;
  void release_staging(std::byte* buffer) const { release(buffer - staging_offset_bytes); }

  /// A block for a caller that has no fallback, and that keeps within the reserve. It waits out another thread's
  /// `fork`. Throws bad_alloc.
  std::byte* demand(std::size_t bytes) const;

  void release(void* block) const { heap_->release(block); }

  bool holds(const void* data, std::size_t bytes) const { return peers_->visible_heap.holds(data, bytes); }
  std::uint64_t offset_of(const void* own) const {
    return reinterpret_cast<std::uintptr_t>(own) - peers_->visible_heap.start;
  }

  /// The address in this process of `offset` in a rank's heap. The heap is made accessible up to the offset `end`.
  std::byte* at(int rank, std::uint64_t offset, std::uint64_t end) const {
    const LazyMapping* mapping = peers_->memory[rank].heap;
    return mapping != nullptr ? shifted(mapping->open(end), offset)
                              : shifted(nullptr, peers_->visible_heap.start + offset);
  }

  template <class Object>
  Object* object_at(int rank, std::uint64_t offset, std::size_t count = 1) const {
    return reinterpret_cast<Object*>(at(rank, offset, offset + count * sizeof(Object)));
  }

  const Peers& peers() const { return *peers_; }

 private:
  std::byte* if_visible(void* block, std::size_t bytes) const;

  Heap* heap_;
  std::shared_ptr<const Peers> peers_;
};

}  // namespace tutti
