#pragma once

#include <cstdint>
#include <vector>

#include "memory/shared_heaps.hpp"
#include "p2p/send_descriptor.hpp"

namespace tutti {

/// What one rank's courier has done.
struct CourierCounts {
  std::uint64_t sent = 0;
  std::uint64_t refused = 0;  ///< for lack of room, or because the receiver has no courier
  // Chunks, by the way that this rank copied them.
  std::uint64_t staged = 0;
  std::uint64_t direct = 0;
  std::uint64_t by_kernel = 0;
  std::uint64_t for_others = 0;  ///< of those, the ones that it delivered to another rank
};

/// One rank's view of the node's depots, and the copies that it can make between them.
class District {
 public:
  /// Where each rank of the node announces its depot.
  using Signposts = std::vector<Notice<std::uint64_t>*>;

  /// Opens this rank's depot, if the commons allow it.
  District(const Commons& node_commons, int rank, Signposts signposts);

  int rank() const { return rank_; }
  int size() const { return static_cast<int>(depots_.size()); }

  /// Null if that rank has not opened one.
  Depot* depot(int owner) { return depots_[owner] != nullptr ? depots_[owner] : find_depot(owner); }
  Depot* own_depot() const { return depots_[rank_]; }

  std::byte* stage_of(const Consignment& consignment, std::size_t place) const;

  /// Describes a buffer of this rank's, and tells how others can get at it.
  Reach expose(const Buffer& buffer, Site& site) const;

  /// Copies a stretch of a message from the sender's buffer, or to that of a receiver which has invited it. False if
  /// the kernel refuses, which is then not asked again.
  bool pull(const Consignment& consignment, int sender, const Buffer& to, Span span);
  bool push(const Consignment& consignment, Reach reach, const Buffer& from, Span span);

  bool can_push(Reach reach, const Buffer& from) const {
    return reach == Reach::heap || (reach == Reach::kernel && from.is_run() && own_depot()->copies_by_kernel.get());
  }

  /// Delivers a chunk of a transfer between two other ranks, if the next rank in turn asks for that.
  bool help();

  const Commons& commons;
  CourierCounts counts;

 private:
  Depot* find_depot(int owner);
  GridCursor cursor_in(int owner, const Site& site, std::size_t position) const;
  bool note_kernel_copy(bool worked);

  int rank_;
  Signposts signposts_;
  std::vector<Depot*> depots_;
  std::vector<std::byte> scratch_;
  int last_asked_;
};

}  // namespace tutti
