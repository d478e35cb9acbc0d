#pragma once

#include "memory/heap/span.hpp"

namespace tutti::heap_parts {

/// The heap's gaps, in two orders. By address they form a treap whose nodes know the largest gap below them, so the
/// lowest gap that fits is found in O(log n). Gaps with cached pages also form a queue by age. A span must not change
/// while it is in this set.
class FreeSpans {
 public:
  /// The block is to start `skew` bytes before a multiple of `alignment`.
  struct Request {
    std::size_t bytes;
    std::size_t alignment;
    std::size_t skew;

    std::size_t start_in(const Span& gap) const {
      return ((gap.range.begin + skew + alignment - 1) & -alignment) - skew;
    }
  };

  void insert(Span* gap);
  void erase(Span* gap);
  Span* lowest_fit(const Request& request) const;

  Span* oldest_cached() const { return oldest_; }
  std::size_t cached_bytes() const { return cached_bytes_; }

 private:
  Span* root_ = nullptr;
  Span* oldest_ = nullptr;
  Span* newest_ = nullptr;
  std::size_t cached_bytes_ = 0;
};

}  // namespace tutti::heap_parts
