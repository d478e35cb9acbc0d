#pragma once

#include <array>

#include "coll/shm/team_segment.hpp"
#include "memory/lazy_mapping.hpp"

namespace tutti {

/// The place of an object in one of the arena's arrays: its row times the node's ranks, plus its owner's rank.
using ArenaIndex = std::uint32_t;

/// A node's shared memory for blocking collectives. It has an array for each kind of object, and each row of an array
/// has one object for each rank. Ranks take the lowest rows, so what peers touch lies close together, and only that is
/// mapped. Thread-safe.
class Arena {
 public:
  /// What a rank may come to use for one team.
  static constexpr std::size_t row_bytes = 2 * mib;
  static constexpr std::size_t most_rows = 2048;

  static std::size_t bytes_for(int ranks, std::size_t rows) { return offsets(ranks * rows).back(); }

  /// It takes `bytes_for` of the file from `offset` on. Throws Error.
  Arena(const Descriptor& file, std::size_t offset, int ranks, std::size_t rows,
        LazyMapping::Addresses addresses = LazyMapping::Addresses::on_demand)
      : Arena(file, offset, ranks, rows, addresses, offsets(ranks * rows)) {}

  int ranks() const { return ranks_; }
  std::size_t rows() const { return rows_; }
  ArenaIndex index_of(std::size_t row, int owner) const { return row * ranks_ + owner; }
  std::size_t row_of(ArenaIndex index) const { return index / ranks_; }
  int owner_of(ArenaIndex index) const { return static_cast<int>(index % ranks_); }

  // A team uses the first three at the same index. Each may throw Error.
  TeamSegment& segment(ArenaIndex index) const { return at<TeamSegment>(segments_, index); }
  LargeSlots& large_slots(ArenaIndex index) const { return at<LargeSlots>(large_slots_, index); }
  PingPongBuffer& ping_pong(ArenaIndex index) const { return at<PingPongBuffer>(ping_pongs_, index); }
  StagingArea& staging_area(ArenaIndex index) const { return at<StagingArea>(staging_areas_, index); }

 private:
  using Offsets = std::array<std::size_t, 5>;
  static constexpr std::array sizes = {sizeof(TeamSegment), sizeof(LargeSlots), sizeof(PingPongBuffer),
                                       sizeof(StagingArea)};
  static_assert(sizes[0] + sizes[1] + sizes[2] + sizes[3] <= row_bytes);

  /// Each array starts at a multiple of any page size.
  static Offsets offsets(std::size_t objects) {
    Offsets starts{};
    for (std::size_t i = 0; i < sizes.size(); ++i) starts[i + 1] = starts[i] + round_up(objects * sizes[i], 64 * kib);
    return starts;
  }

  Arena(const Descriptor& file, std::size_t offset, int ranks, std::size_t rows, LazyMapping::Addresses addresses,
        const Offsets& starts)
      : ranks_(ranks),
        rows_(rows),
        segments_(file, offset, starts[1], addresses),
        large_slots_(file, offset + starts[1], starts[2] - starts[1], addresses),
        ping_pongs_(file, offset + starts[2], starts[3] - starts[2], addresses),
        staging_areas_(file, offset + starts[3], starts[4] - starts[3], addresses) {}

  template <class Object>
  static Object& at(const LazyMapping& array, ArenaIndex index) {
    return reinterpret_cast<Object*>(array.open((index + std::size_t{1}) * sizeof(Object)))[index];
  }

  int ranks_;
  std::size_t rows_;
  LazyMapping segments_;
  LazyMapping large_slots_;
  LazyMapping ping_pongs_;
  LazyMapping staging_areas_;
};

}  // namespace tutti
