#pragma once

#include <atomic>

#include "base/error.hpp"
#include "regions/partition.hpp"

namespace tutti::regions {

/// A slot's generation above the slot's number.
using Region = std::uint64_t;

enum class Access : std::uint8_t { read, write };

/// What a node's ranks know of their copy of one slot's region. It starts as zeros.
struct alignas(line_bytes) NodeCopy {
  /// Even: twice one more than the number of writes that the copy has. Odd: a rank is fetching those of the next value.
  std::atomic<std::uint64_t> state;
  Extent head;  ///< as Geometry::head

  // While a thread of the node holds the region for writing:
  std::atomic<std::uint64_t> writer;
  std::atomic<Region> region;
  std::uint64_t next;   ///< the offset in the space of the next allocation
  std::uint64_t limit;  ///< that of the end of the latest extent
};

/// One rank's part in a space of regions. Thread-safe, and each thread holds regions for itself.
///
/// A region is a chain of extents, from the partitions of the writers that have allocated them. An extent's home has
/// its latest data whenever no writer holds the region. Other nodes fetch it in an acquire that finds their copy
/// stale, and write it back in a writer's release. The lock is a ticket lock for readers and writers, so the writers'
/// tickets number the versions. All that ranks do to control words is to add, so none of them has to try again.
class Space {
 public:
  static std::size_t bytes_of_copies(const Geometry& geometry) {
    return std::size_t{geometry.slots} * geometry.ranks * sizeof(NodeCopy);
  }

  /// The node's ranks share `data` and `copies`.
  Space(const Geometry& geometry, int rank, std::byte* data, NodeCopy* copies, Homes& homes);

  Result create(Region& region);
  Result acquire(Region region, Access access);
  Result release(Region region);
  Result destroy(Region region);
  /// Those of all threads.
  void release_all();

  [[gnu::always_inline]] Result allocate(Region region, std::size_t bytes, void*& pointer) {
    if (slot_of(region) >= slot_count_) [[unlikely]]
      return Result::bad_argument;
    NodeCopy& copy = copies_[slot_of(region)];
    if (copy.writer.load(std::memory_order_relaxed) != thread_key() ||
        copy.region.load(std::memory_order_relaxed) != region) [[unlikely]]
      return refuse(region);
    // An empty block too has an address of its own.
    bytes += static_cast<std::size_t>(bytes == 0);
    if (bytes > copy.limit - copy.next && !grow(copy, bytes)) [[unlikely]]
      return Result::no_memory;
    pointer = data_ + copy.next;
    copy.next += round_up(bytes, alignment);
    return Result::ok;
  }

 private:
  static constexpr std::size_t alignment = 16;

  /// The start of an extent.
  struct alignas(alignment) Header {
    Extent earlier;  ///< the part in use of the region's previous extent, which has no pages if there is none
    std::uint32_t pages;
    std::uint32_t region_pages;  ///< with the earlier extents'
    std::uint64_t next;          ///< as NodeCopy's, in the latest extent
  };

  struct Hold {
    Access access;
    std::uint64_t version = 0;  ///< the writes before it
  };
  using Holds = std::map<std::pair<Region, std::uint64_t>, Hold>;

  static std::uint32_t slot_of(Region region) { return static_cast<std::uint32_t>(region); }
  /// It differs among all threads of the space.
  [[gnu::always_inline]] std::uint64_t thread_key() const {
    return rank_key_ ^ reinterpret_cast<std::uintptr_t>(__builtin_thread_pointer()) >> 6;
  }
  static std::uint64_t offset_of(std::uint32_t page) { return page * Geometry::page_bytes; }
  Header& header_of(Extent extent) const { return *reinterpret_cast<Header*>(data_ + offset_of(extent.first)); }
  bool is_elsewhere(Extent extent) const { return !homes_.is_on_node(geometry_.home_of(extent)); }
  std::uint64_t add(Region region, Geometry::Field field, std::uint64_t addend);

  bool is_well_formed(Region region) const { return slot_of(region) < slot_count_ && (region >> 32) % 2 == 1; }
  bool exists(Region region);
  Result refuse(Region region);
  std::optional<Hold> hold_of(Region region);
  void keep(Region region, Hold hold);
  void forget(Region region);

  std::optional<Hold> lock(Region region, Access access);
  void unlock(Region region, Access access);
  void update_copy(Region region, Hold hold);
  void start_writing(Region region);
  void end_writing(Region region, Hold hold);
  void end_hold(Region region, Hold hold);
  bool grow(NodeCopy& copy, std::size_t bytes);
  static Extent used_part(const NodeCopy& copy);

  std::byte* data_;
  NodeCopy* copies_;
  std::uint64_t slot_count_;
  std::uint64_t rank_key_;
  Geometry geometry_;
  Homes& homes_;
  Partition partition_;
  std::mutex mutex_;
  Holds holds_;  ///< by region and thread
};

}  // namespace tutti::regions
