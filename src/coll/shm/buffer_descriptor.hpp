#pragma once

#include "coll/call.hpp"
#include "coll/shm/context.hpp"

// How a rank publishes the addresses of its buffers, for the algorithms that copy from buffer to buffer.

namespace tutti {

/// True if each of the call's blocks is contiguous and in the kind of memory that `question` needs, and the input is in
/// place or does not overlap the output.
bool can_expose(const Context& context, const Call& call, Question question);

/// Takes the cache lines of such a call's blocks back from the peers that have copied them, as the program's next
/// writes would.
void reclaim_lines(const Call& call, int ranks);

/// Votes on whether all ranks are `willing` and have their buffers in the kind of memory that `question` needs. If so,
/// peers may access the buffers until the vote is closed.
Vote::Answers expose(Context& context, const Call& call, Question question, bool willing);

/// A rank's published buffers: at their addresses in that rank or, given the shift of its heap, in this process.
class Exposed {
 public:
  Exposed(Channel& channel, int owner, std::ptrdiff_t shift)
      : channel_(channel), descriptor_(channel.inspect(owner).buffer_descriptor), owner_(owner), shift_(shift) {}

  Buffer send(int rank) const { return block(descriptor_.send, &StagingArea::packed_input, rank); }
  Buffer receive(int rank) const { return block(descriptor_.receive, &StagingArea::packed_output, rank); }
  std::uint32_t element_bytes() const { return descriptor_.element_bytes; }

 private:
  Buffer block(Region region, decltype(&StagingArea::packed_input) directory, int rank) const {
    if (region.stride == Region::directory)
      std::memcpy(&region, channel_.scratch_of(owner_).*directory + rank * sizeof region, sizeof region);
    return {shifted(region.address, shift_ + rank * region.stride), region.bytes};
  }

  Channel& channel_;
  const BufferDescriptor& descriptor_;
  int owner_;
  std::ptrdiff_t shift_;
};

inline Exposed in_heap(Context& context, int rank) {
  const std::size_t reach_bytes = context.channel.inspect(rank).buffer_descriptor.reach_mib * mib;
  return {context.channel, rank, context.peers[rank].heap_shift(reach_bytes)};
}

}  // namespace tutti
