#pragma once

#include "coll/shm/algorithm.hpp"
#include "coll/shm/transfer/moves.hpp"

// Allgather and alltoall between buffers in the shared heap. The P x P blocks are walked in Morton order, and each rank
// copies one section of that curve, wherever its blocks come from or go. A rank then touches about sqrt(P) buffers on
// each side and uses their cache lines and pages whole, where copying a row touches all P. It wins with small blocks in
// wide teams, and declines unless every rank's buffers are contiguous and in the heap.
//
// Li, Zhang and Hoefler, "Cache-Oblivious MPI All-to-All Communications Based on Morton Order", IEEE Transactions on
// Parallel and Distributed Systems, 2018.

namespace tutti {

template <Collective collective>
Task start_morton_transfer(Context& context, const Call& call) {
  const bool willing = can_move<collective>(call) && call.send.first.bytes == call.receive.first.bytes;
  const bool agreed = co_await expose(context, call, Question::morton, willing);
  if (!agreed) co_return Result::declined;

  const Delivery deliver = context.delivery(call);
  bool fits = true;
  for (const Cell cell : context.neighbours.cells) {
    const Buffer from = in_heap(context, cell.from).send(cell.to);
    const Buffer to = in_heap(context, cell.to).receive(cell.from);
    fits &= from.bytes <= to.bytes;
    if (to.data != from.data) deliver(to.data, from.data, std::min(from.bytes, to.bytes));
  }
  // No rank copies all of its own blocks, so a truncated block is reported on all ranks.
  const bool truncated = co_await context.barrier.pass(!fits);
  co_return truncated ? Result::truncated : Result::ok;
}

inline Work morton_work(const Load& load) {
  Work work = single_copy_work<Term::direct>(load);
  work.hops += tree_depth(load.ranks, usual_fan_in);
  work.flags /= 2;
  return work;
}

template <Collective collective>
inline constexpr Algorithm morton_transfer = suspendable<start_morton_transfer<collective>>(
    "morton", "one copy in the shared heap, each rank taking a tile of the blocks",
    {.needs = Needs::heap, .work = morton_work});

}  // namespace tutti
