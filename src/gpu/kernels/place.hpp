#pragma once

#include <cstdint>

#include "kernels/everywhere.hpp"

// Where each byte of a message lies, in a form that a kernel can follow from any position. The kernels take their loads
// and stores as a template parameter, `Memory`, so the tests run the very same code on a CPU.

namespace tutti::gpu {

using Address = std::uint64_t;

/// Equal items, `stride` apart. A GPU has no instruction that divides, so it multiplies by the reciprocal.
struct Loop {
  std::uint64_t item_bytes = 1;
  std::uint64_t reciprocal = UINT64_MAX;
  std::int64_t stride = 0;

  static Loop of(std::uint64_t item_bytes, std::int64_t stride) {
    return {item_bytes, UINT64_MAX / item_bytes, stride};
  }

  /// Advances `address` to the item that holds `position`, and makes `position` relative to that item. `position` must
  /// be below 2^63.
  TUTTI_EVERYWHERE void enter(Address& address, std::uint64_t& position) const {
#ifdef __CUDA_ARCH__
    std::uint64_t index = __umul64hi(position, reciprocal);
#else
    auto index = static_cast<std::uint64_t>(static_cast<unsigned __int128>(position) * reciprocal >> 64);
#endif
    position -= index * item_bytes;
    // The estimate is at most one short.
    if (position >= item_bytes) {
      ++index;
      position -= item_bytes;
    }
    address += index * stride;
  }
};

/// One entry in the list of an item's parts.
struct Part {
  std::uint64_t start = 0;  ///< its position in the item
  std::int64_t offset = 0;
  Loop loop;
  // The list of parts of this part's own items. The items are contiguous if the list is empty.
  std::uint32_t first_part = 0;
  std::uint32_t part_count = 0;
};

/// A buffer's layout: up to three nested loops, the outermost first, around a contiguous run or a list of parts.
struct Place {
  static constexpr int most_loops = 3;
  static constexpr unsigned widest_bytes = 16;

  Address address = 0;
  Address parts = 0;  ///< a table in device memory, which starts with that list
  std::uint32_t part_count = 0;
  std::uint16_t depth = 0;
  std::uint16_t grain_bytes = widest_bytes;  ///< a power of two that divides all offsets, strides and lengths
  Loop loops[most_loops];

  bool is_run() const { return depth == 0; }

  template <class Memory>
  TUTTI_EVERYWHERE Address find(std::uint64_t position) const {
    Address found = address;
    for (int level = 0; level < most_loops; ++level) {
      if (level < depth) loops[level].enter(found, position);
    }
    for (std::uint32_t first = 0, count = part_count; count > 0;) {
      while (count > 1) {
        const std::uint32_t half = count / 2;
        const bool is_later = Memory::template load<std::uint64_t>(parts + (first + half) * sizeof(Part)) <= position;
        first += is_later ? half : 0;
        count = is_later ? count - half : half;
      }
      const auto part = Memory::template load<Part>(parts + first * sizeof(Part));
      position -= part.start;
      found += part.offset;
      part.loop.enter(found, position);
      first = part.first_part;
      count = part.part_count;
    }
    return found + position;
  }
};

/// A thread's index among all threads that share one piece of work. Neighbouring threads take neighbouring bytes.
struct Worker {
  static constexpr unsigned per_block = 256;

  unsigned thread;
  unsigned block;
  unsigned blocks;
};

/// What one instruction loads or stores.
template <class T, int count>
struct alignas(count * sizeof(T) < Place::widest_bytes ? count * sizeof(T) : Place::widest_bytes) Pack {
  T items[count];
};

}  // namespace tutti::gpu
