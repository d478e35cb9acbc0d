#pragma once

#include "coll/shm/algorithm.hpp"
#include "coll/shm/pace.hpp"
#include "coll/shm/reduction/far.hpp"
#include "coll/shm/reduction/reduce.hpp"

// Reduce, allreduce, reduce-scatter, scan and exscan of any size. Ranks copy piece after piece of their input into
// their staging buffers, and whoever needs a result reduces the pieces straight from there. A rank with a result of n
// bytes reads (P - 1) n, which is the least possible for reduce-scatter and for two ranks.

namespace tutti {

template <Collective collective, Pace pace>
Task start_staged_reduction(Context& context, const Call& call) {
  Channel& channel = context.channel;
  const Route route = route_of<collective>(channel, call.root);
  const Outbox outbox(context, call, route.readers, collective);
  const Buffer own = call.send[channel.rank()];
  const FragmentDescriptor descriptor = outbox.descriptor_for(own.bytes);
  const std::size_t input_count = route.sources.size() + route.keeps;
  const bool is_far = context.overflows_cache(own.bytes) && input_count > 1 && call.receive.first.is_run() &&
                      !result_overlaps_input<collective>(call);

  Result status = Result::ok;
  bool reducing = input_count > 0;
  bool posting = true;
  for (std::uint32_t step = 0; posting || reducing; ++step) {
    if (outbox.has(step)) {
      std::byte* payload = co_await outbox.room(step);
      outbox.post(payload, step);
    }
    posting = co_await all_posted<pace>(context, step, outbox.has(step + 1));
    if (reducing) {
      const Span span = span_of(descriptor, step);
      if (route.keeps) add_own_input(context, own, span);
      for (const int source : route.sources) {
        const Header& header = co_await paced_header<pace>(channel, source, step);
        channel.take_ping_pong(header);
        const Piece piece = open_header(channel, header, source, step);
        if (piece.total_bytes != own.bytes || piece.bytes != span.bytes) status = Result::truncated;
        context.inputs[source] = piece.data;
      }
      if (status == Result::ok && is_far) {
        reduce_far(call.reduction, call.receive.first.data + span.position, context.inputs.data(), input_count,
                   span.bytes);
      } else if (status == Result::ok && span.bytes > 0) {
        reduce_into_result(context, call, input_count, span, result_overlaps_input<collective>(call));
      }
      reducing = status == Result::ok && span.end() < own.bytes;
    }
    channel.consumed(step);
  }
  co_return status;
}

template <Collective collective>
inline constexpr Algorithm staged_reduction = suspendable<start_staged_reduction<collective, Pace::free>>(
    "staged", "a pipeline of pieces, reduced by each rank that needs the result",
    {.opens_with_header = true, .used_knobs = {.piece = true}, .work = segment_work<Term::staged>});

template <Collective collective>
inline constexpr Algorithm gated_reduction = suspendable<start_staged_reduction<collective, Pace::gated>>(
    "gated", "staged, with a tree barrier in place of P flags",
    {.used_knobs = {.piece = true}, .work = gated_work<segment_work<Term::staged>>});

}  // namespace tutti
