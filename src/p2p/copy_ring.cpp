#include "p2p/copy_ring.hpp"

namespace tutti {

bool Belt::Lease::has_ended() const {
  return consignment->serial.get() != serial || consignment->chunks[index].load().state == Chunk::drained;
}

bool Belt::has_room(const Consignment& consignment) {
  // A chunk's size is a power of two, so none crosses the end.
  const std::uint64_t end = round_up(head_, consignment.chunk_bytes) + consignment.chunk_bytes;
  for (; oldest_lease_ != next_lease_; ++oldest_lease_) {
    const Lease& oldest = leases_[oldest_lease_ % leases_.size()];
    if (end <= oldest.start + bytes) break;
    if (!oldest.has_ended()) return false;
  }
  is_stuck_ = false;
  return true;
}

std::optional<std::uint16_t> Belt::take(const Consignment& consignment, int index) {
  Notice<std::uint64_t>& offset = district_.own_depot()->belt;
  if (offset.get() == 0) {
    // Its first line stays empty, since an offset of 0 means none.
    const std::byte* memory = district_.commons.allocate(line_bytes + bytes);
    if (memory == nullptr) return std::nullopt;
    offset.set(district_.commons.offset_of(memory) + line_bytes);
  }
  if (!has_room(consignment)) return std::nullopt;
  const std::uint64_t start = round_up(head_, consignment.chunk_bytes);
  leases_[next_lease_++ % leases_.size()] = {&consignment, consignment.serial.get(), index, start};
  head_ = start + consignment.chunk_bytes;
  return Chunk::first_on_belt + start % bytes / Chunk::belt_unit_bytes;
}

}  // namespace tutti
