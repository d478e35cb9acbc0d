#pragma once

#include "coll/shm/algorithm.hpp"
#include "coll/shm/reduction/reduce.hpp"

// Reduce, allreduce, reduce-scatter, scan and exscan of small blocks. Each rank writes its input beside its flag, and
// whoever needs a result reduces all inputs straight from there. One step; a rank with a result reads P - 1 blocks.
// It wins while the latency of a cache line outweighs that reading.

namespace tutti {

template <Collective collective>
[[gnu::flatten]] Result run_flag_reduction(Context& context, const Call& call) {
  constexpr bool scatters = has_block_per_reader(collective);
  Channel& channel = context.channel;
  const Route route = route_of<collective>(channel, call.root);
  post_whole<scatters>(channel, call.send, route.readers);

  if (!route.keeps && route.sources.empty()) return Result::ok;
  const Span all{0, call.send.first.bytes};
  if (route.keeps) add_own_input(context, scatters ? call.send.evenly(channel.rank()) : call.send.first, all);
  for (const int source : route.sources) {
    const std::byte* block = await_whole<scatters>(channel, source, all.bytes);
    if (block == nullptr) return Result::truncated;
    context.inputs[source] = block;
  }
  channel.claim_next_flag(scatters ? all.bytes * route.readers.size() : all.bytes);
  reduce_into_result(context, call, route.sources.size() + route.keeps, all, result_overlaps_input<collective>(call));
  return Result::ok;
}

template <Collective collective>
inline constexpr Algorithm flag_reduction{.name = "flag",
                                          .summary = "inputs beside the flags, reduced in one step",
                                          .run = run_flag_reduction<collective>,
                                          .max_bytes = whole_block_limit<has_block_per_reader(collective)>,
                                          .traits = {.opens_with_header = true, .work = segment_work<Term::flag>}};

}  // namespace tutti
