#pragma once

#include "coll/shm/algorithm.hpp"

// Every rank sets its flag and waits for all the others'. One step and P - 1 flags per rank. It wins in small teams,
// and on an oversubscribed node, where each rank then needs the CPU only once.

namespace tutti {

inline Result run_flag_barrier(Context& context, const Call& /*call*/) {
  Channel& channel = context.channel;
  channel.post_first({}, channel.others(), 0, [](std::byte*) {});
  for (const int peer : channel.others()) channel.wait(channel.header(peer, 0));
  channel.claim_next_flag(0);
  return Result::ok;
}

inline Work flag_barrier_work(const Load& load) { return {.flags = load.ranks - 1, .busy_ranks = load.ranks}; }

inline constexpr Algorithm flag_barrier{.name = "flag",
                                        .summary = "every rank polls every flag",
                                        .run = run_flag_barrier,
                                        .traits = {.opens_with_header = true, .work = flag_barrier_work}};

}  // namespace tutti
