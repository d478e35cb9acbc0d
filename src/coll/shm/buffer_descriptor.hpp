#pragma once

#include "coll/call.hpp"
#include "coll/shm/context.hpp"

// How a rank shows its peers where its buffers are, for the algorithms that copy from buffer to buffer.

namespace tutti {

/// Whether each of the call's blocks is one run, and its input is clear of its output or in place.
bool is_all_runs(const Call& call, int ranks);

/// Asks whether all ranks are `willing` and have their buffers where the question needs them. If so, the buffers are on
/// show until the vote is closed.
Vote::Answers expose(Context& context, const Call& call, Question question, bool willing);

/// A rank's buffers, at their addresses in that rank or, with the shift of its heap, in this one.
class Exposed {
 public:
  Exposed(const TeamSegment& segment, std::ptrdiff_t shift) : segment_(segment), shift_(shift) {}

  Buffer send(int rank) const { return block(segment_.buffer_descriptor.send, segment_.packed_input, rank); }
  Buffer receive(int rank) const { return block(segment_.buffer_descriptor.receive, segment_.packed_output, rank); }
  std::uint32_t element_bytes() const { return segment_.buffer_descriptor.element_bytes; }

 private:
  Buffer block(Region region, const std::byte* directory, int rank) const {
    if (region.stride == Region::directory) std::memcpy(&region, directory + rank * sizeof region, sizeof region);
    return {shifted(region.address, shift_ + rank * region.stride), region.bytes};
  }

  const TeamSegment& segment_;
  std::ptrdiff_t shift_;
};

inline Exposed in_heap(Context& context, int rank) {
  const TeamSegment& segment = context.channel.inspect(rank);
  const PeerMemory& peer = context.peers[rank];
  if (peer.heap != nullptr) peer.heap->open(segment.buffer_descriptor.reach_mib * mib);
  return {segment, peer.heap_shift};
}

}  // namespace tutti
