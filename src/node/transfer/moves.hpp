#pragma once

#include "node/exposure.hpp"
#include "node/route.hpp"

// Which rank copies what, when each can reach the others' buffers. Receivers pull, which leaves a result in the cache
// that will use it, except where that would leave the work to one rank.

namespace tutti {

/// In place, an alltoall would overwrite blocks that are still to be read.
template <Collective collective>
bool can_move(const Call& call) {
  return collective != Collective::alltoall || !call.in_place;
}

/// Makes this rank's copies of a call whose buffers are exposed. A `Mover` has `buffers(peer)`, and `pull`, `push` and
/// `keep` to copy from a peer, to one and within this rank. False if a block for this rank does not fit.
template <Collective collective, class Mover>
bool make_moves(const Channel& channel, const Call& call, Mover& mover) {
  const int me = channel.rank();
  const Route route = route_of<collective>(channel, call.root);
  const auto common = [](const Buffer& to, const Buffer& from) { return std::min(to.bytes, from.bytes); };
  // The root of a bcast takes the last P-th of each reader's copying.
  const auto pulled = [&](std::size_t bytes) {
    return collective == Collective::bcast ? bytes - round_down(bytes / channel.size(), line_bytes) : bytes;
  };

  bool fits = true;
  if (route.keeps) {
    const Buffer to = call.receive[me];
    const Buffer from = call.send[me];
    fits = from.bytes <= to.bytes;
    if (to.data != from.data) mover.keep(to.data, from.data, common(to, from));
  }
  for (const int source : route.sources) {
    const Buffer to = call.receive[source];
    const Buffer from = mover.buffers(source).send(me);
    fits &= from.bytes <= to.bytes;
    if (collective != Collective::gather) mover.pull(source, to.data, from.data, pulled(common(to, from)));
  }
  if (collective != Collective::gather && collective != Collective::bcast) return fits;
  for (const int reader : route.readers) {
    const Buffer to = mover.buffers(reader).receive(me);
    const Buffer& from = call.send.first;
    const std::size_t start = collective == Collective::bcast ? pulled(common(to, from)) : 0;
    mover.push(reader, shifted(to.data, start), shifted(from.data, start), common(to, from) - start);
  }
  return fits;
}

}  // namespace tutti
