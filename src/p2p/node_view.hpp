#pragma once

#include <cstdint>
#include <vector>

#include "base/assert.hpp"
#include "memory/shared_heaps.hpp"
#include "p2p/send_descriptor.hpp"

namespace tutti {

/// What one rank's rendezvous protocol has done.
struct RendezvousCounts {
  std::uint64_t sent = 0;
  std::uint64_t refused = 0;  ///< for lack of room, or because the receiver has no rendezvous protocol
  // Chunks, by the way that this rank copied them.
  std::uint64_t staged = 0;
  std::uint64_t direct = 0;
  std::uint64_t by_kernel = 0;
  std::uint64_t for_others = 0;  ///< of those, the ones that it delivered to another rank
};

/// One rank's view of the node's descriptor tables, and the copies that it can make between them.
class NodeView {
 public:
  /// Where each rank of the node announces its descriptor table.
  using TableOffsets = std::vector<SharedValue<std::uint64_t>*>;

  /// Opens this rank's descriptor table, if the shared heaps allow it.
  NodeView(const SharedHeaps& node_shared_heaps, int rank, TableOffsets table_offsets);

  int rank() const { return rank_; }
  int size() const { return narrow<int>(descriptor_tables_.size()); }

  /// Null if that rank has not opened one.
  DescriptorTable* descriptor_table(int owner) {
    return descriptor_tables_[owner] != nullptr ? descriptor_tables_[owner] : find_descriptor_table(owner);
  }
  DescriptorTable* own_descriptor_table() const { return descriptor_tables_[rank_]; }

  std::byte* stage_of(const SendDescriptor& send_descriptor, std::size_t place) const;

  /// Describes a buffer of this rank's, and tells how others can get at it.
  Reach expose(const Buffer& buffer, BufferSite& site) const;

  /// Copies a stretch of a message from the sender's buffer, or to that of a receiver which has invited it. False if
  /// the kernel refuses, which is then not asked again.
  bool pull(const SendDescriptor& send_descriptor, int sender, const Buffer& to, Span span);
  bool push(const SendDescriptor& send_descriptor, Reach reach, const Buffer& from, Span span);

  bool can_push(Reach reach, const Buffer& from) const {
    return reach == Reach::heap ||
           (reach == Reach::kernel && from.is_run() && own_descriptor_table()->copies_by_kernel.get());
  }

  /// Delivers a chunk of a transfer between two other ranks, if the next rank in turn asks for that.
  bool help();

  const SharedHeaps& shared_heaps;
  RendezvousCounts counts;

 private:
  DescriptorTable* find_descriptor_table(int owner);
  GridCursor cursor_in(int owner, const BufferSite& site, std::size_t position) const;
  bool note_kernel_copy(bool worked);

  int rank_;
  TableOffsets table_offsets_;
  std::vector<DescriptorTable*> descriptor_tables_;
  std::vector<std::byte> scratch_;
  int last_asked_;
};

}  // namespace tutti
