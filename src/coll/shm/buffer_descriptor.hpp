#pragma once

#include "coll/call.hpp"
#include "coll/shm/context.hpp"

// How a rank shows its peers where its buffers are, for the algorithms that copy from buffer to buffer.

namespace tutti {

/// Whether each of the call's blocks is one run, and its input is clear of its output or in place.
bool is_all_runs(const Call& call, int ranks);

/// Asks whether all ranks are `willing` and have their buffers where the question needs them. If so, the buffers are on
/// show until the roll call is closed.
RollCall::Answers expose(Context& context, const Call& call, Question question, bool willing);

/// A rank's buffers, at their addresses in that rank or, with the shift of its heap, in this one.
class Exposed {
 public:
  Exposed(const Ring& ring, std::ptrdiff_t shift) : ring_(ring), shift_(shift) {}

  Buffer send(int rank) const { return block(ring_.exposure.send, ring_.packed_input, rank); }
  Buffer receive(int rank) const { return block(ring_.exposure.receive, ring_.packed_output, rank); }
  std::uint32_t element_bytes() const { return ring_.exposure.element_bytes; }

 private:
  Buffer block(Region region, const std::byte* directory, int rank) const {
    if (region.stride == Region::directory) std::memcpy(&region, directory + rank * sizeof region, sizeof region);
    return {shifted(region.address, shift_ + rank * region.stride), region.bytes};
  }

  const Ring& ring_;
  std::ptrdiff_t shift_;
};

inline Exposed in_heap(Context& context, int rank) {
  const Ring& ring = context.channel.inspect(rank);
  const PeerMemory& peer = context.peers[rank];
  if (peer.heap != nullptr) peer.heap->open(ring.exposure.reach_mib * mib);
  return {ring, peer.heap_shift};
}

}  // namespace tutti
