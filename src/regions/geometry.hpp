#pragma once

#include <algorithm>
#include <cstdint>

#include "base/arithmetic.hpp"

namespace tutti::regions {

/// Adjacent pages of one rank's partition. Pages are numbered through the whole space.
struct Extent {
  std::uint32_t first = 0;
  std::uint32_t pages = 0;

  static Extent from_word(std::uint64_t word) {
    return {static_cast<std::uint32_t>(word >> 32), static_cast<std::uint32_t>(word)};
  }
  std::uint64_t word() const { return std::uint64_t{first} << 32 | pages; }
  std::uint32_t end() const { return first + pages; }
};

/// The sizes of a space, which has a **partition** for each rank. That rank is the **home** of the partition's pages,
/// and of the regions that it creates.
struct Geometry {
  static constexpr std::size_t page_bytes = 4 * kib;
  static constexpr std::size_t most_bytes = page_bytes * INT32_MAX;
  static constexpr std::uint32_t most_slots = 1 << 17;

  /// A region's control words, from the first of its slot.
  enum Field : std::uint8_t {
    entry,        ///< the slot's generation, which is odd while it has a region, above the threads that use the slot
    requests,     ///< the tickets of its lock that have been taken: readers above writers
    completions,  ///< those that have been given back
    head,         ///< the part in use of its latest extent
    field_count,
  };

  /// A partition has room for an extent's header, and is aligned for the system's pages too.
  Geometry(int its_ranks, std::size_t bytes_per_rank)
      : ranks(its_ranks),
        pages(static_cast<std::uint32_t>(round_up(bytes_per_rank + line_bytes, 64 * kib) / page_bytes)),
        slots(std::min(pages, most_slots)) {}

  std::size_t partition_bytes() const { return pages * page_bytes; }
  std::size_t bytes() const { return ranks * partition_bytes(); }
  int home_of(Extent extent) const { return static_cast<int>(extent.first / pages); }

  // A rank's control words are those of its slots, and then the queue of what has been returned to it.
  std::size_t word_of(std::uint32_t slot, Field field) const { return std::size_t{slot % slots} * field_count + field; }
  std::size_t most_extents() const { return 2 * std::size_t{slots}; }
  std::size_t queue_tail() const { return std::size_t{slots} * field_count; }
  std::size_t queue_place(std::uint64_t position) const {
    return queue_tail() + 1 + position % (slots + most_extents());
  }
  std::size_t control_words() const { return round_up(queue_tail() + 1 + slots + most_extents(), 8); }

  int ranks;
  std::uint32_t pages;  ///< of a partition
  std::uint32_t slots;  ///< of a rank; they too are numbered through the space
};

}  // namespace tutti::regions
