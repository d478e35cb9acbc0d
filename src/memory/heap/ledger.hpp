#pragma once

#include <array>
#include <cstdint>

#include "memory/heap/free_spans.hpp"

namespace tutti::heap_parts {

/// Which parts of a heap are allocated, and which free pages may still be committed (cached). The ledger takes no lock
/// and never touches the heap. Sizes are whole cache lines.
class Ledger {
  /// A prime, so that blocks at any regular distance spread over all buckets.
  static constexpr std::size_t bucket_count = 262139;

 public:
  static constexpr std::size_t table_bytes = bucket_count * sizeof(void*);

  struct Grant {
    Span* block = nullptr;
    std::array<Range, 3> used;  ///< outside these the block holds zeros
  };

  /// `table` is `table_bytes` of zeros.
  Ledger(const std::byte* base, std::size_t capacity_bytes, void* table);

  /// No block if there is no room.
  Grant take(std::size_t bytes, std::size_t alignment);

  /// Takes about `bytes` of the oldest cached pages as a block, or returns null.
  Span* take_cached(std::size_t bytes);

  /// Frees a block. `discarded` says that it is whole pages that went back to the system.
  void give_back(Span* block, bool discarded = false);

  bool can_grow(const Span& block, std::size_t bytes) const;
  void grow(Span& block, std::size_t bytes);

  /// Makes what lies past the first `bytes` a block of its own, or returns null.
  Span* cut(Span& block, std::size_t bytes);

  /// The block that starts at `offset`, or null.
  Span* find(std::size_t offset) const;

  /// The span at the lowest address. The others follow through `above`.
  const Span* lowest() const { return &lowest_; }

  std::size_t allocated_bytes() const { return allocated_bytes_; }
  std::size_t cached_bytes() const { return gaps_.cached_bytes(); }

 private:
  Span*& bucket(std::size_t offset) const;
  void enter(Span* block);
  void add_gap(Span* gap);
  Span* carve(Span* gap, Range range);
  Span* split(Span* span, std::size_t offset);
  void absorb_above(Span* span);
  bool reserve_records();
  void recycle(Span* record);

  std::size_t page_bytes_;
  std::uintptr_t base_;
  Span** buckets_;
  FreeSpans gaps_;
  std::size_t allocated_bytes_ = 0;
  Span* spare_ = nullptr;
  Span lowest_;
};

}  // namespace tutti::heap_parts
