#pragma once

#include "coll/shm/algorithm.hpp"
#include "coll/shm/pace.hpp"
#include "coll/shm/reduction/far.hpp"
#include "coll/shm/reduction/reduce.hpp"

// Reduce, allreduce, reduce-scatter, scan and exscan of any size. Ranks copy piece after piece of their input into
// their stages, and whoever needs a result folds the pieces straight from there. A rank with a result of n bytes reads
// (P - 1) n, which is the least possible for reduce-scatter and for two ranks.

namespace tutti {

template <Collective collective, Pace pace>
Task start_staged_reduction(Context& context, const Call& call) {
  Channel& channel = context.channel;
  const Route route = route_of<collective>(channel, call.root);
  const Outbox outbox(context, call, route.readers, collective);
  const Buffer own = call.send[channel.rank()];
  const Label label = outbox.label_for(own.bytes);
  const std::size_t input_count = route.sources.size() + route.keeps;
  const bool is_far = context.overflows_cache(own.bytes) && input_count > 1 && call.receive.first.is_run() &&
                      !result_overlaps_input<collective>(call);

  Status status = Status::ok;
  bool folding = input_count > 0;
  bool posting = true;
  for (std::uint32_t step = 0; posting || folding; ++step) {
    if (outbox.has(step)) {
      std::byte* payload = co_await outbox.room(step);
      outbox.post(payload, step);
    }
    posting = co_await all_posted<pace>(context, step, outbox.has(step + 1));
    if (folding) {
      const Span span = span_of(label, step);
      if (route.keeps) add_own_input(context, own, span);
      for (const int source : route.sources) {
        const Note& note = co_await paced_note<pace>(channel, source, step);
        channel.take_shuttle(note);
        const Piece piece = open_note(channel, note, source, step);
        if (piece.total_bytes != own.bytes || piece.bytes != span.bytes) status = Status::truncated;
        context.inputs[source] = piece.data;
      }
      if (status == Status::ok && is_far) {
        fold_far(call.reduction, call.receive.first.data + span.position, context.inputs.data(), input_count,
                 span.bytes);
      } else if (status == Status::ok && span.bytes > 0) {
        fold_into_result(context, call, input_count, span, result_overlaps_input<collective>(call));
      }
      folding = status == Status::ok && span.end() < own.bytes;
    }
    channel.consumed(step);
  }
  co_return status;
}

template <Collective collective>
inline constexpr Algorithm staged_reduction = suspendable<start_staged_reduction<collective, Pace::free>>(
    "staged", "a pipeline of pieces, folded by each rank that needs the result",
    {.opens_with_note = true, .dials = {.piece = true}, .work = ring_work<Term::staged>});

template <Collective collective>
inline constexpr Algorithm gated_reduction = suspendable<start_staged_reduction<collective, Pace::gated>>(
    "gated", "staged, with a tree barrier in place of P flags",
    {.dials = {.piece = true}, .work = gated_work<ring_work<Term::staged>>});

}  // namespace tutti
