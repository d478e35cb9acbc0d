#pragma once

#include "coll/shm/algorithm.hpp"
#include "coll/shm/fragment.hpp"
#include "coll/shm/pace.hpp"
#include "coll/shm/route.hpp"
#include "coll/shm/transfer/own_block.hpp"

// Bcast, gather, scatter, allgather and alltoall of any size, with their `v` and `w` forms. Senders copy piece after
// piece into their staging buffers while readers copy earlier pieces out. Each block is copied twice, but by two cores
// at once and through the cache. A reader learns each length from the sender, so ranks need not know each other's
// counts.

namespace tutti {

template <Collective collective, Pace pace>
Task start_staged_transfer(Context& context, const Call& call) {
  Channel& channel = context.channel;
  const Route route = route_of<collective>(channel, call.root);
  const Outbox outbox(context, call, route.readers, collective);
  const Delivery delivery = context.delivery(call);
  OwnBlock own(context, call, collective, route.keeps);
  Result status = own.fits() ? Result::ok : Result::truncated;

  int* const sources = context.sources.data();  // the sources that have more to send
  std::size_t source_count = std::copy(route.sources.begin(), route.sources.end(), sources) - sources;
  bool posting = true;
  for (std::uint32_t step = 0; posting || source_count > 0; ++step) {
    if (outbox.has(step)) {
      std::byte* payload = co_await own.while_waiting(outbox.room(step));
      outbox.post(payload, step);
      // What was just sent is still in the nearest cache.
      if (collective == Collective::allgather)
        own.copy_until((step + std::size_t{1}) * outbox.descriptor_for(0).piece_bytes);
    }
    posting = co_await own.while_waiting(all_posted<pace>(context, step, outbox.has(step + 1)));
    std::size_t unfinished = 0;
    for (std::size_t i = 0; i < source_count; ++i) {
      const int source = sources[i];
      const Header& header = co_await own.while_waiting(paced_header<pace>(channel, source, step));
      channel.take_ping_pong(header);
      const Piece piece = open_header(channel, header, source, step);
      piece.deliver(call.receive[source], delivery);
      check_length(status, collective, piece.total_bytes, call.receive[source].bytes);
      if (!piece.is_last()) sources[unfinished++] = source;
    }
    source_count = unfinished;
    channel.consumed(step);
  }
  own.finish();
  co_return status;
}

template <Collective collective>
inline constexpr Algorithm staged_transfer = suspendable<start_staged_transfer<collective, Pace::free>>(
    "staged", "a pipeline of pieces through the sender's staging buffer",
    {.opens_with_header = true, .used_knobs = {.piece = true}, .work = segment_work<Term::staged>});

template <Collective collective>
inline constexpr Algorithm gated_transfer = suspendable<start_staged_transfer<collective, Pace::gated>>(
    "gated", "staged, with a tree barrier in place of P flags",
    {.used_knobs = {.piece = true}, .work = gated_work<segment_work<Term::staged>>});

}  // namespace tutti
