#include "p2p/rendezvous/copy_ring.hpp"

namespace tutti {

bool CopyRing::Allocation::has_ended() const {
  return send_descriptor->serial.get() != serial || send_descriptor->chunks[index].load().state == Chunk::drained;
}

bool CopyRing::has_room(const SendDescriptor& send_descriptor) {
  // A chunk's size is a power of two, so no chunk crosses the ring's end.
  const std::uint64_t end = round_up(head_, send_descriptor.chunk_bytes) + send_descriptor.chunk_bytes;
  for (; oldest_allocation_ != next_allocation_; ++oldest_allocation_) {
    const Allocation& oldest = allocations_[oldest_allocation_ % allocations_.size()];
    if (end <= oldest.start + bytes) break;
    if (!oldest.has_ended()) return false;
  }
  is_stuck_ = false;
  return true;
}

std::optional<std::uint16_t> CopyRing::take(const SendDescriptor& send_descriptor, int index) {
  SharedValue<std::uint64_t>& offset = node_view_.own_descriptor_table()->copy_ring;
  if (offset.get() == 0) {
    const std::byte* memory = node_view_.shared_heaps.allocate_staging(bytes);
    if (memory == nullptr) return std::nullopt;
    offset.set(node_view_.shared_heaps.offset_of(memory));
  }
  if (!has_room(send_descriptor)) return std::nullopt;
  const std::uint64_t start = round_up(head_, send_descriptor.chunk_bytes);
  allocations_[next_allocation_++ % allocations_.size()] = {&send_descriptor, send_descriptor.serial.get(), index,
                                                            start};
  head_ = start + send_descriptor.chunk_bytes;
  return Chunk::first_on_copy_ring + start % bytes / Chunk::copy_ring_unit_bytes;
}

}  // namespace tutti
