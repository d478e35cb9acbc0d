#pragma once

#include "coll/shm/buffer_descriptor.hpp"
#include "coll/shm/route.hpp"
#include "coll/shm/transfer/own_block.hpp"

// Which rank copies what, when each can access the others' buffers. Receivers pull, which leaves a result in the cache
// that will use it, except where that would leave all the work to one rank.

namespace tutti {

/// In place, an alltoall would overwrite blocks that are still to be read.
template <Collective collective>
bool can_move(const Call& call) {
  return collective != Collective::alltoall || !call.in_place;
}

/// Makes this rank's copies, except for its own block, once all buffers are published. A `Mover` has `buffers(peer)`,
/// and `pull` and `push` to copy from and to a peer.
template <Collective collective, class Mover>
Result make_moves(const Channel& channel, const Call& call, Mover& mover) {
  const int me = channel.rank();
  const Route route = route_of<collective>(channel, call.root);
  const auto common = [](const Buffer& to, const Buffer& from) { return std::min(to.bytes, from.bytes); };
  // The root makes as much of each peer's copy as evens out the work, given that its own block is cheap to copy.
  const auto pulled = [&](std::size_t bytes) {
    if (!flows_one_way(collective)) return bytes;
    const std::size_t parts = channel.size() * (collective == Collective::bcast ? 1 : channel.others().size());
    const std::size_t roots_share = round_down(bytes / parts, line_bytes);
    return collective == Collective::gather ? roots_share : bytes - roots_share;
  };

  Result status = Result::ok;
  for (const int source : route.sources) {
    const Buffer to = call.receive[source];
    const Buffer from = mover.buffers(source).send(me);
    check_length(status, collective, from.bytes, to.bytes);
    mover.pull(source, to.data, from.data, pulled(common(to, from)));
  }
  if (!flows_one_way(collective)) return status;
  for (const int reader : route.readers) {
    const Buffer to = mover.buffers(reader).receive(me);
    const Buffer from = call.send[reader];
    const std::size_t start = pulled(common(to, from));
    mover.push(reader, shifted(to.data, start), shifted(from.data, start), common(to, from) - start);
  }
  return status;
}

}  // namespace tutti
