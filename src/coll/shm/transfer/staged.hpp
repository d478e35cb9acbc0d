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
      context.arrived_bytes[source] = piece.total_bytes;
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

/// Whether all that this rank sends fits in its first header's slot, and it expects no more of any source.
template <Collective collective>
bool is_short(const Route& route, const Call& call) {
  constexpr bool scatters = has_block_per_reader(collective);
  // A peer that works in place could not take a whole block before it has sent all of its own.
  if (collective == Collective::alltoall && call.in_place) return false;
  std::size_t sent_bytes = scatters || route.readers.empty() ? 0 : call.send.first.bytes;
  for (const int reader : scatters ? route.readers : Ranks())
    sent_bytes += sizeof(FragmentDescriptor) + call.send[reader].bytes;
  for (const int source : route.sources) {
    if (call.receive[source].bytes > LargeSlots::inline_bytes) return false;
  }
  return sent_bytes <= LargeSlots::inline_bytes;
}

template <Collective collective>
[[gnu::noinline]] Result run_staged_pipeline(Context& context, const Call& call) {
  return staged_transfer<collective>.run(context, call);
}

/// `staged` for the `v` and `w` forms. No rank knows whether the others' blocks are short, so it cannot choose `flag`.
/// But a rank whose own are short can do without the coroutine, since it sends and reads the same headers.
template <Collective collective>
[[gnu::flatten]] Result run_staged_vector(Context& context, const Call& call) {
  Channel& channel = context.channel;
  const Route route = route_of<collective>(channel, call.root);
  const int rank = channel.rank();
  if (!is_short<collective>(route, call) || (route.keeps && call.receive[rank].bytes > LargeSlots::inline_bytes))
    return run_staged_pipeline<collective>(context, call);
  has_block_per_reader(collective) ? post_with_directory(channel, call.send, route.readers)
                                   : post_whole<false>(channel, call.send, route.readers);
  Result status = Result::ok;
  if (route.keeps) {
    const Buffer from = call.send[rank];
    const Buffer to = call.receive[rank];
    check_length(status, collective, from.bytes, to.bytes);
    copy(to, from, 0, std::min(from.bytes, to.bytes));
  }
  int* const sources = context.sources.data();
  std::size_t source_count = std::copy(route.sources.begin(), route.sources.end(), sources) - sources;
  for (std::uint32_t step = 0; source_count > 0; channel.consumed(step++)) {
    const std::span awaited(sources, std::exchange(source_count, 0));
    for (const int source : awaited) {
      const Buffer to = call.receive[source];
      const Header& header = channel.wait(channel.header(source, step, to.bytes));
      channel.take_ping_pong(header);
      const Piece piece = open_header(channel, header, source, step);
      context.arrived_bytes[source] = piece.total_bytes;
      piece.store(to);
      check_length(status, collective, piece.total_bytes, to.bytes);
      if (!piece.is_last()) sources[source_count++] = source;
    }
  }
  return status;
}

template <Collective collective>
inline constexpr Algorithm staged_vector_transfer = [] {
  Algorithm algorithm = staged_transfer<collective>;
  algorithm.run = run_staged_vector<collective>;
  return algorithm;
}();

template <Collective collective>
inline constexpr Algorithm gated_transfer = suspendable<start_staged_transfer<collective, Pace::gated>>(
    "gated", "staged, with a tree barrier in place of P flags",
    {.used_knobs = {.piece = true}, .work = gated_work<segment_work<Term::staged>>});

}  // namespace tutti
