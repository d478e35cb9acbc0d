#pragma once

#include "coll/shm/algorithm.hpp"

// Arrivals go up a narrow tree over the node's sockets, NUMA domains and caches, and the release comes down a wide
// tree. O(log P) steps and flags per rank, and two cache lines cross each domain's boundary. It wins in wide teams,
// above all across sockets.

namespace tutti {

inline Task start_tree_barrier(Context& context, const Call& /*call*/) {
  co_await context.barrier.pass_through(context.neighbours.with_radix(context.neighbours.inward, context.knobs.radix));
  co_return Result::ok;
}

inline Work tree_barrier_work(const Load& load) {
  const int radix = load.knobs.radix > 0 ? load.knobs.radix : usual_fan_in;
  const double depth = tree_depth(load.ranks, radix);
  return {.hops = depth + tree_depth(load.ranks, usual_fan_out),
          .flags = depth * (std::min<double>(load.ranks, radix) - 1),
          .busy_ranks = load.ranks};
}

inline constexpr Algorithm tree_barrier =
    suspendable<start_tree_barrier>("tree", "up and down the tree of sockets, NUMA domains and caches",
                                    {.used_knobs = {.radix = true}, .work = tree_barrier_work});

}  // namespace tutti
