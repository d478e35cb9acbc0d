#pragma once

#include "coll/shm/algorithm.hpp"
#include "coll/shm/fragment.hpp"
#include "coll/shm/route.hpp"

// Bcast, gather, scatter, allgather and alltoall of small blocks. A sender writes its data beside its flag, and each
// reader copies its part out as soon as the flag is set. One step, two copies of each block, and no waiting for
// readers. It wins while the latency of a cache line outweighs the copying.

namespace tutti {

/// Stores what fits of a block whose length is not the expected one, and returns that length.
[[gnu::cold, gnu::noinline]] inline std::size_t store_odd_block(Channel& channel, int source, const Buffer& to) {
  const Piece piece = open_header(channel, channel.header(source, 0).result(), source, 0);
  piece.store(to);
  return piece.total_bytes;
}

template <Collective collective>
[[gnu::flatten]] Result run_flag_transfer(Context& context, const Call& call) {
  constexpr bool scatters = has_block_per_reader(collective);
  Channel& channel = context.channel;
  const Route route = route_of<collective>(channel, call.root);
  post_whole<scatters>(channel, call.send, route.readers);

  const std::size_t bytes = call.receive.first.bytes;
  Result status = Result::ok;
  if (route.keeps) {
    check_length(status, collective, call.send.first.bytes, bytes);
    copy(call.receive.evenly(channel.rank()), call.send.evenly(channel.rank()), 0,
         std::min(call.send.first.bytes, bytes));
  }
  for (const int source : route.sources) {
    if (const std::byte* block = await_whole<scatters>(channel, source, bytes)) [[likely]] {
      call.receive.evenly(source).write(0, block, bytes);
    } else {
      check_length(status, collective, store_odd_block(channel, source, call.receive.evenly(source)), bytes);
    }
  }
  if (!flows_one_way(collective)) channel.claim_next_flag(scatters ? bytes * route.readers.size() : bytes);
  return status;
}

template <Collective collective>
inline constexpr Algorithm flag_transfer{.name = "flag",
                                         .summary = "data beside the flag, in one step",
                                         .run = run_flag_transfer<collective>,
                                         .max_bytes = whole_block_limit<has_block_per_reader(collective)>,
                                         .traits = {.opens_with_header = true, .work = segment_work<Term::flag>}};

}  // namespace tutti
