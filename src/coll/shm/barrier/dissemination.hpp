#pragma once

#include "coll/shm/algorithm.hpp"

// In step k a rank signals the rank 2^k places after it and waits for the rank 2^k places before. After ceil(log2 P)
// steps of one flag each, every rank knows that all have arrived. It wins in large teams with a core per rank.
//
// Hensgen, Finkel and Manber, "Two Algorithms for Barrier Synchronization", International Journal of Parallel
// Programming, 1988.

namespace tutti {

inline Task start_dissemination_barrier(Context& context, const Call& /*call*/) {
  Channel& channel = context.channel;
  const int ranks = channel.size();
  std::uint32_t step = 0;
  for (int distance = 1; distance < ranks; distance *= 2, ++step) {
    co_await channel.room(step, 0);
    channel.publish({}, channel.only((channel.rank() + distance) % ranks));
    co_await channel.header((channel.rank() + ranks - distance) % ranks, step);
  }
  co_return Result::ok;
}

inline Work dissemination_work(const Load& load) {
  return {.hops = tree_depth(load.ranks, 2), .busy_ranks = load.ranks};
}

inline constexpr Algorithm dissemination_barrier = suspendable<start_dissemination_barrier>(
    "dissemination", "log P steps of one flag each", {.work = dissemination_work});

}  // namespace tutti
