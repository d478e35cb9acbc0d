#pragma once

#include "node/algorithm.hpp"
#include "node/reduction/fold.hpp"

// Reduce, allreduce, reduce-scatter, scan and exscan of small blocks. Each rank writes its input beside its flag, and
// whoever needs a result folds all inputs straight from there. One step; a rank with a result reads P - 1 blocks.
// It wins while the latency of a cache line outweighs that reading.

namespace tutti {

template <Collective collective>
Status run_flag_reduction(Context& context, const Call& call) {
  Channel& channel = context.channel;
  const Route route = route_of<collective>(channel, call.root);
  post_whole<deals_blocks(collective)>(channel, call.send, route.readers);

  const std::size_t input_count = route.sources.size() + route.keeps;
  if (input_count == 0) return Status::ok;
  const Span all{0, call.send.first.bytes};
  if (route.keeps) add_own_input(context, deals_blocks(collective) ? call.send[channel.rank()] : call.send.first, all);
  for (const int source : route.sources) {
    const Note& note = channel.wait(channel.note(source, 0));
    if (note.label.total_bytes != all.bytes) return Status::truncated;
    context.inputs[source] =
        deals_blocks(collective) ? open_note(channel, note, source, 0).data : note.payload();
  }
  fold_into_result(context, call, input_count, all, result_overlaps_input<collective>(call));
  return Status::ok;
}

template <Collective collective>
inline constexpr Algorithm flag_reduction{.name = "flag",
                                          .summary = "inputs beside the flags, folded in one step",
                                          .run = run_flag_reduction<collective>,
                                          .max_bytes = whole_block_limit<deals_blocks(collective)>};

}  // namespace tutti
