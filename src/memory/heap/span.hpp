#pragma once

#include <algorithm>
#include <cstddef>

namespace tutti::heap_parts {

/// Offsets into the heap, from `begin` up to but not including `end`.
struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;

  bool empty() const { return begin >= end; }
  std::size_t bytes() const { return empty() ? 0 : end - begin; }
  Range within(Range outer) const { return {std::max(begin, outer.begin), std::min(end, outer.end)}; }

  /// The smallest range that covers both.
  Range joined(Range other) const {
    if (empty() || other.empty()) return empty() ? other : *this;
    return {std::min(begin, other.begin), std::max(end, other.end)};
  }

  /// The pages that lie wholly inside, and the pages that it touches. `page_bytes` is a power of two.
  Range inner_pages(std::size_t page_bytes) const {
    return {(begin + page_bytes - 1) & -page_bytes, end & -page_bytes};
  }
  Range outer_pages(std::size_t page_bytes) const {
    return {begin & -page_bytes, (end + page_bytes - 1) & -page_bytes};
  }
};

/// The record of one block or one gap. Spans tile the heap, and no two free ones are neighbours.
struct Span {
  Range range;
  bool is_free = true;
  bool is_deferred = false;  ///< a block released during a fork, and listed through `older`
  Span* below = nullptr;
  Span* above = nullptr;
  Span* next = nullptr;  ///< among the blocks of one bucket, or among the spare records

  // The rest is for free spans.
  Range cached;  ///< of its inner pages, only these may be committed or hold anything but zeros
  Span* older = nullptr;
  Span* newer = nullptr;
  Span* left = nullptr;
  Span* right = nullptr;
  std::size_t largest_bytes = 0;  ///< in its subtree
};

}  // namespace tutti::heap_parts
