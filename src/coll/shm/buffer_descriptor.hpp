#pragma once

#include "coll/call.hpp"
#include "coll/shm/context.hpp"

// How a rank publishes the addresses of its buffers, for the algorithms that copy from buffer to buffer.

namespace tutti {

/// True if each of the call's blocks is contiguous, and the input is in place or does not overlap the output.
bool is_all_runs(const Call& call, int ranks);

/// Votes on whether all ranks are `willing` and have their buffers in the kind of memory that `question` needs. If so,
/// peers may access the buffers until the vote is closed.
Vote::Answers expose(Context& context, const Call& call, Question question, bool willing);

/// A rank's published buffers: at their addresses in that rank or, given the shift of its heap, in this process.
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
