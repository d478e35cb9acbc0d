#pragma once

#include "node/algorithm.hpp"
#include "node/parcel.hpp"
#include "node/route.hpp"

// Bcast, gather, scatter, allgather and alltoall of small blocks. A sender writes its data beside its flag, and each
// reader copies its part out as soon as the flag shows. One step, two copies of each block, and no waiting for readers.
// It wins while the latency of a cache line outweighs the copying.

namespace tutti {

/// Stores what fits of a block whose length is not the expected one. False if it is longer.
[[gnu::cold, gnu::noinline]] inline bool store_odd_block(Channel& channel, int source, const Buffer& to) {
  return open_note(channel, channel.note(source, 0).result(), source, 0).store(to);
}

template <Collective collective>
[[gnu::flatten]] Status run_flag_transfer(Context& context, const Call& call) {
  constexpr bool deals = deals_blocks(collective);
  Channel& channel = context.channel;
  const Route route = route_of<collective>(channel, call.root);
  post_whole<deals>(channel, call.send, route.readers);

  const std::size_t bytes = call.receive.first.bytes;
  bool fits = true;
  if (route.keeps) {
    fits = call.send.first.bytes <= bytes;
    copy(call.receive.evenly(channel.rank()), call.send.evenly(channel.rank()), 0,
         std::min(call.send.first.bytes, bytes));
  }
  for (const int source : route.sources) {
    if (const std::byte* block = await_whole<deals>(channel, source, bytes)) [[likely]] {
      call.receive.evenly(source).write(0, block, bytes);
    } else {
      fits &= store_odd_block(channel, source, call.receive.evenly(source));
      if (collective == Collective::bcast && fits) return Status::underfilled;
    }
  }
  if (!flows_one_way(collective)) channel.claim_next_flag(deals ? bytes * route.readers.size() : bytes);
  return fits ? Status::ok : Status::truncated;
}

template <Collective collective>
inline constexpr Algorithm flag_transfer{.name = "flag",
                                         .summary = "data beside the flag, in one step",
                                         .run = run_flag_transfer<collective>,
                                         .max_bytes = whole_block_limit<deals_blocks(collective)>};

}  // namespace tutti
