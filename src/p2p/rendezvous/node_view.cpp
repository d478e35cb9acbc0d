#include "p2p/rendezvous/node_view.hpp"

#include <unistd.h>

namespace tutti {
namespace {

/// Shorter contiguous runs share their cache lines and pages with so much else that packing them moves less.
constexpr std::size_t least_direct_run_bytes = 4 * line_bytes;

/// Copies a range of a message between a buffer of this rank's and a peer's.
template <bool pulls>
void copy_with_peer(const Buffer& own, GridCursor peers, Span span) {
  if (const std::optional<Grid> grid = own.grid()) {
    const GridCursor cursor(*grid, own.data, span.position);
    return pulls ? copy(cursor, peers, span.bytes) : copy(peers, cursor, span.bytes);
  }
  for (std::size_t position = span.position, some = 0; position < span.end(); position += some, peers.advance(some)) {
    some = std::min(peers.bytes(), span.end() - position);
    pulls ? own.write(position, peers.data(), some) : own.read(position, peers.data(), some);
  }
}

}  // namespace

NodeView::NodeView(const SharedHeaps& node_shared_heaps, int rank, TableOffsets table_offsets)
    : shared_heaps(node_shared_heaps),
      rank_(rank),
      table_offsets_(std::move(table_offsets)),
      descriptor_tables_(table_offsets_.size()),
      last_asked_(rank) {
  if (!shared_heaps.is_open()) return;
  std::byte* memory = shared_heaps.allocate_zeroed(sizeof(DescriptorTable) + alignof(DescriptorTable));
  if (memory == nullptr) return;
  const std::uint64_t offset = round_up(shared_heaps.offset_of(memory) + 1, alignof(DescriptorTable));
  DescriptorTable& descriptor_table =
      *(descriptor_tables_[rank] = shared_heaps.object_at<DescriptorTable>(rank, offset));
  descriptor_table.copies_by_kernel.set(shared_heaps.peers().has_cma);
  table_offsets_[rank]->set(offset);
}

DescriptorTable* NodeView::find_descriptor_table(int owner) {
  const std::uint64_t offset = table_offsets_[owner]->get();
  if (offset != 0 && own_descriptor_table() != nullptr)
    descriptor_tables_[owner] = shared_heaps.object_at<DescriptorTable>(owner, offset);
  return descriptor_tables_[owner];
}

std::byte* NodeView::staging_address(const SendDescriptor& send_descriptor, std::size_t place) const {
  const StagingBuffer& stage = send_descriptor.stage;
  if (place >= Chunk::first_on_copy_ring) {
    const std::uint64_t offset = descriptor_tables_[stage.owner]->copy_ring.get() +
                                 (place - Chunk::first_on_copy_ring) * Chunk::copy_ring_unit_bytes;
    return shared_heaps.at(stage.owner, offset, offset + send_descriptor.chunk_bytes);
  }
  return shared_heaps.at(stage.owner, stage.offset + place * send_descriptor.chunk_bytes,
                         stage.offset + (place + 1) * send_descriptor.chunk_bytes);
}

Reach NodeView::expose(const Buffer& buffer, BufferSite& site, bool offers_heap) const {
  const std::optional<Grid> grid = buffer.grid();
  if (!grid || grid->run_bytes < least_direct_run_bytes) return Reach::none;
  if (offers_heap && shared_heaps.holds(shifted(buffer.data, grid->begin()), grid->end() - grid->begin())) {
    site = {shared_heaps.offset_of(buffer.data), *grid};
    return Reach::heap;
  }
  site.address = reinterpret_cast<std::uintptr_t>(buffer.data);
  return buffer.is_run() ? Reach::kernel : Reach::none;
}

GridCursor NodeView::cursor_in(int owner, const BufferSite& site, std::size_t position) const {
  return {site.grid, shared_heaps.at(owner, site.address, site.address + site.grid.end()), position};
}

bool NodeView::record_kernel_copy(bool worked) {
  if (!worked) own_descriptor_table()->copies_by_kernel.set(false);
  counts.by_kernel += worked;
  return worked;
}

bool NodeView::pull(const SendDescriptor& send_descriptor, int sender, const Buffer& to, Span span) {
  const BufferSite& source = send_descriptor.source;
  if (span.bytes == 0) return true;
  if (send_descriptor.source_reach == Reach::heap) {
    copy_with_peer<true>(to, cursor_in(sender, source, span.position), span);
    ++counts.direct;
    return true;
  }
  if (!to.is_run()) scratch_.resize(std::max(scratch_.size(), span.bytes));
  std::byte* landing = to.is_run() ? to.data + span.position : scratch_.data();
  const void* from = shifted(nullptr, source.address + span.position);
  if (!record_kernel_copy(shared_heaps.peers().memory[sender].read(landing, from, span.bytes))) return false;
  if (!to.is_run()) to.write(span.position, landing, span.bytes);
  return true;
}

bool NodeView::push(const SendDescriptor& send_descriptor, Reach reach, const Buffer& from, Span span) {
  const int receiver = send_descriptor.receiver.get();
  const BufferSite& target = send_descriptor.target;
  if (span.bytes == 0) return true;
  if (reach == Reach::heap) {
    copy_with_peer<false>(from, cursor_in(receiver, target, span.position), span);
    ++counts.direct;
  } else {
    void* to = shifted(nullptr, target.address + span.position);
    if (!record_kernel_copy(
            shared_heaps.peers().memory[receiver].write(to, shifted(from.data, span.position), span.bytes)))
      return false;
  }
  ++counts.for_others;
  return true;
}

bool NodeView::help() {
  last_asked_ = (last_asked_ + 1) % size();
  const DescriptorTable* asker = last_asked_ != rank_ ? descriptor_table(last_asked_) : nullptr;
  const DescriptorTable::HelpRequest help_request =
      asker != nullptr ? asker->help_request.get() : DescriptorTable::HelpRequest{};
  if (!help_request.is_open || help_request.sender == rank_) return false;

  // The slot may serve another message by now. The descriptor is stable only while one of its chunks is claimed.
  SendDescriptor& send_descriptor = descriptor_table(help_request.sender)->slots[help_request.slot];
  const ChunkScan::Find chunk = ChunkScan(send_descriptor).last_in_source;
  if (!chunk || chunk.value.state != Chunk::in_source || !send_descriptor.chunks[chunk.index].claim(chunk.value))
    return false;
  if (send_descriptor.source_reach != Reach::heap || send_descriptor.delivery_request.get() != Reach::heap) {
    send_descriptor.chunks[chunk.index].store(chunk.value);
    return false;
  }
  if (const Span span = send_descriptor.span_of(chunk.index, send_descriptor.room_bytes); span.bytes > 0) {
    copy(cursor_in(send_descriptor.receiver.get(), send_descriptor.target, span.position),
         cursor_in(help_request.sender, send_descriptor.source, span.position), span.bytes);
  }
  send_descriptor.chunks[chunk.index].store({Chunk::delivered});
  ++counts.direct;
  ++counts.for_others;
  return true;
}

}  // namespace tutti
