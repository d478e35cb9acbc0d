#pragma once

#include "node/algorithm.hpp"
#include "node/parcel.hpp"
#include "node/route.hpp"

// Bcast, gather, scatter, allgather and alltoall of small blocks. A sender writes its data beside its flag, and each
// reader copies its part out as soon as the flag shows. One step, two copies of each block, and no waiting for readers.
// It wins while the latency of a cache line outweighs the copying.

namespace tutti {

template <Collective collective>
Status run_flag_transfer(Context& context, const Call& call) {
  Channel& channel = context.channel;
  const Route route = route_of<collective>(channel, call.root);
  post_whole<deals_blocks(collective)>(channel, call.send, route.readers);

  bool fits = true;
  if (route.keeps) {
    const Buffer from = call.send[channel.rank()];
    const Buffer to = call.receive[channel.rank()];
    fits = from.bytes <= to.bytes;
    copy(to, from, 0, std::min(from.bytes, to.bytes));
  }
  for (const int source : route.sources) {
    fits &= open_note(channel, channel.wait(channel.note(source, 0)), source, 0).store(call.receive[source]);
  }
  return fits ? Status::ok : Status::truncated;
}

template <Collective collective>
inline constexpr Algorithm flag_transfer{.name = "flag",
                                         .summary = "data beside the flag, in one step",
                                         .run = run_flag_transfer<collective>,
                                         .max_bytes = whole_block_limit<deals_blocks(collective)>};

}  // namespace tutti
