#pragma once

#include "coll/shm/algorithm.hpp"
#include "coll/shm/buffer_descriptor.hpp"
#include "coll/shm/reduction/far.hpp"
#include "coll/shm/reduction/reduce.hpp"

// Reduce, allreduce, reduce-scatter, scan and exscan between buffers in the shared heap, with no copy of any input. In
// a reduce or allreduce, rank j reduces slice j of all inputs and stores it wherever it is needed, which is also safe
// in place. In the others each rank reduces its own result. Two synchronisations of all ranks, and the same bits as
// `staged`. It declines unless every rank's buffers are contiguous and in the heap.

namespace tutti {

template <Collective collective>
Task start_direct_reduction(Context& context, const Call& call) {
  constexpr bool slices = collective == Collective::reduce || collective == Collective::allreduce;
  const bool agreed = co_await expose(context, call, Question::heap, slices || !call.in_place);
  if (!agreed) co_return Result::declined;

  Channel& channel = context.channel;
  const int me = channel.rank();
  const Route route = route_of<collective>(channel, call.root);
  const int input_count = slices ? channel.size() : route.sources.size() + route.keeps;
  const std::size_t bytes = call.send[me].bytes;
  bool alike = true;
  for (int rank = 0; rank < input_count; ++rank) {
    const Exposed peer = in_heap(context, rank);
    alike &= peer.send(me).bytes == bytes && peer.element_bytes() == call.reduction.element_bytes;
  }

  const std::size_t unit = cutting_unit(call.reduction);
  const std::size_t slice = slices ? round_up(divide_up(bytes, channel.size()), unit) : bytes;
  const std::size_t start = slices ? me * slice : 0;
  const std::size_t end = alike && input_count > 0 ? std::min(start + slice, bytes) : 0;
  const Delivery deliver = context.delivery(call);
  const bool is_far = context.overflows_cache(bytes);
  // An allreduce takes small pieces, so that each is still in a near cache when it is copied to the peers.
  const std::size_t piece =
      round_up(collective == Collective::allreduce && !is_far ? 8 * kib : StagingArea::scratch_bytes, unit);
  std::byte* const result = in_heap(context, collective == Collective::reduce ? call.root : me).receive(0).data;
  for (std::size_t position = start; position < end; position += piece) {
    const std::size_t some = std::min(piece, end - position);
    for (int rank = 0; rank < input_count; ++rank)
      context.inputs[rank] = in_heap(context, rank).send(me).data + position;
    if (input_count == 1) {
      copy_bytes(result + position, static_cast<const std::byte*>(context.inputs[0]), some);
    } else if (is_far) {
      reduce_far(call.reduction, result + position, context.inputs.data(), input_count, some);
    } else {
      call.reduction.apply(result + position, context.inputs.data(), input_count, some);
    }
    if (collective != Collective::allreduce) continue;
    for (const int peer : channel.others()) {
      deliver(in_heap(context, peer).receive(0).data + position, result + position, some);
    }
  }
  co_await context.vote.close();
  co_return alike ? Result::ok : Result::truncated;
}

template <Collective collective>
inline constexpr Algorithm direct_reduction = suspendable<start_direct_reduction<collective>>(
    "direct", "reduced straight from and into buffers in the shared heap",
    {.needs = Needs::heap, .work = single_copy_work<Term::direct>});

}  // namespace tutti
