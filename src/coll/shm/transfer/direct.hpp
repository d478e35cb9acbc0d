#pragma once

#include "coll/shm/algorithm.hpp"
#include "coll/shm/transfer/moves.hpp"

// Bcast, gather, scatter, allgather and alltoall, with their `v` and `w` forms, between buffers in the shared heap.
// Each block is copied once, by loads and stores, between two synchronisations of all ranks. It wins once a copy costs
// more than the second synchronisation, and declines unless every rank's buffers are contiguous and in the heap.

namespace tutti {

struct HeapMover {
  Context& context;
  Delivery deliver;

  Exposed buffers(int peer) const { return in_heap(context, peer); }
  void pull(int /*peer*/, std::byte* to, const std::byte* from, std::size_t bytes) const { deliver(to, from, bytes); }
  void push(int /*peer*/, std::byte* to, const std::byte* from, std::size_t bytes) const { deliver(to, from, bytes); }
};

template <Collective collective>
Task start_direct_transfer(Context& context, const Call& call) {
  const Vote::Answers answers = expose(context, call, Question::heap, can_move<collective>(call));
  OwnBlock own(context, call, collective, answers.unanimous && route_of<collective>(context.channel, call.root).keeps);
  const bool agreed = co_await own.while_waiting(answers);
  if (!agreed) co_return Result::declined;
  const HeapMover mover{context, context.delivery(call)};
  const Result status = make_moves<collective>(context.channel, call, mover);
  co_await own.while_waiting(context.vote.close());
  own.finish();
  co_return own.fits() ? status : Result::truncated;
}

template <Collective collective>
inline constexpr Algorithm direct_transfer =
    suspendable<start_direct_transfer<collective>>("direct", "one copy between buffers in the shared heap",
                                                   {.needs = Needs::heap, .work = single_copy_work<Term::direct>});

}  // namespace tutti
