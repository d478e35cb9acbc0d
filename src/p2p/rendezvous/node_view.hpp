#pragma once

#include <cstdint>
#include <vector>

#include "base/assert.hpp"
#include "memory/shared_heaps.hpp"
#include "p2p/rendezvous/send_descriptor.hpp"

namespace tutti {

/// What one rank's rendezvous protocol has done.
struct RendezvousCounts {
  // Chunks, by how this rank copied them.
  std::uint64_t staged = 0;
  std::uint64_t direct = 0;
  std::uint64_t by_kernel = 0;
  std::uint64_t for_others = 0;  ///< those of them that it delivered to another rank
};

/// One rank's view of the node's descriptor tables, and the copies that it can make between them.
class NodeView {
 public:
  /// Where each rank of the node announces its descriptor table.
  using TableOffsets = std::vector<SharedValue<std::uint64_t>*>;

  /// Creates this rank's descriptor table, if the shared heaps allow it.
  NodeView(const SharedHeaps& node_shared_heaps, int rank, TableOffsets table_offsets);

  int rank() const { return rank_; }
  int size() const { return narrow<int>(descriptor_tables_.size()); }

  /// Null if `owner` has no descriptor table.
  DescriptorTable* descriptor_table(int owner) {
    return descriptor_tables_[owner] != nullptr ? descriptor_tables_[owner] : find_descriptor_table(owner);
  }
  DescriptorTable* own_descriptor_table() const { return descriptor_tables_[rank_]; }

  std::byte* staging_address(const SendDescriptor& send_descriptor, std::size_t place) const;

  /// Writes the location of one of this rank's buffers to `site`, and returns how other ranks can access it.
  Reach expose(const Buffer& buffer, BufferSite& site, bool offers_heap = true) const;

  /// Copy a range of a message from the sender's buffer, or to the buffer of a receiver that has asked for delivery.
  /// False if the kernel refuses, after which CMA is not tried again.
  bool pull(const SendDescriptor& send_descriptor, int sender, const Buffer& to, Span span);
  bool push(const SendDescriptor& send_descriptor, Reach reach, const Buffer& from, Span span);

  bool can_push(Reach reach, const Buffer& from) const {
    return reach == Reach::heap ||
           (reach == Reach::kernel && from.is_run() && own_descriptor_table()->copies_by_kernel.get());
  }

  /// Polls the next rank, round-robin, and delivers a chunk of a message to it from a third rank if it has asked for
  /// help.
  bool help();

  const SharedHeaps& shared_heaps;
  RendezvousCounts counts;

 private:
  DescriptorTable* find_descriptor_table(int owner);
  GridCursor cursor_in(int owner, const BufferSite& site, std::size_t position) const;
  bool record_kernel_copy(bool worked);

  int rank_;
  TableOffsets table_offsets_;
  std::vector<DescriptorTable*> descriptor_tables_;
  std::vector<std::byte> scratch_;
  int last_asked_;
};

}  // namespace tutti
