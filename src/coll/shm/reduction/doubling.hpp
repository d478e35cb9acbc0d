#pragma once

#include "coll/shm/algorithm.hpp"
#include "coll/shm/reduction/reduce.hpp"

// Scan and exscan by recursive doubling. In step k a rank passes its partial result to the rank 2^k places after it,
// and puts the one that it gets in front of its own. An exscan first moves each input on by one rank. ceil(log2 P)
// steps and flags, and a rank reads n log P bytes where `staged` reads up to n P, so it wins in wide teams. Operands
// keep their order.
//
// Hillis and Steele, "Data Parallel Algorithms", Communications of the ACM, 1986.

namespace tutti {

template <Collective collective>
Task start_doubling_scan(Context& context, const Call& call) {
  if (call.reduction.order == Order::one_pass) co_return Result::declined;
  Channel& channel = context.channel;
  const int rank = channel.rank();
  // The lowest rank that has a result.
  constexpr int first = collective == Collective::exscan ? 1 : 0;
  const Buffer& input = call.send.first;
  const FragmentDescriptor descriptor{
      input.bytes, static_cast<std::uint32_t>(context.piece_bytes(input.bytes, 1, call.reduction.element_bytes))};
  std::byte* const partial = channel.scratch().packed_output;

  for (std::uint32_t round = 0, step = 0; span_of(descriptor, round).bytes > 0; ++round) {
    const Span span = span_of(descriptor, round);
    input.read(span.position, partial, span.bytes);
    for (int level = -first; level < 0 || 1 << level < channel.size() - first; ++level) {
      const bool shifts = level < 0;
      const int distance = shifts ? 1 : 1 << level;
      const int lowest = shifts ? 0 : first;
      if (rank >= lowest && rank + distance < channel.size()) {
        std::byte* payload = co_await channel.room(step, span.bytes);
        copy_bytes(payload, partial, span.bytes);
        channel.publish(descriptor, channel.only(rank + distance));
      }
      if (rank - distance >= lowest) {
        const Header& header = co_await channel.header(rank - distance, step);
        if (header.descriptor != descriptor) co_return Result::truncated;
        const std::byte* earlier = channel.payload(header, rank - distance);
        const void* const operands[] = {earlier, partial};
        shifts ? copy_bytes(partial, earlier, span.bytes) : call.reduction.apply(partial, operands, 2, span.bytes);
      }
      channel.consumed(step++);
    }
    if (rank >= first) call.receive.first.write(span.position, partial, span.bytes);
  }
  co_return Result::ok;
}

inline Work doubling_scan_work(const Load& load) {
  const double depth = tree_depth(load.ranks, 2);
  return {.both_ways_bytes = depth * load.bytes,
          .copied_bytes = 2 * load.bytes,
          .reduced_bytes = depth * load.bytes,
          .hops = depth,
          .flags = depth,
          .busy_ranks = load.ranks,
          .hops_per_piece = depth};
}

template <Collective collective>
inline constexpr Algorithm doubling_scan = suspendable<start_doubling_scan<collective>>(
    "doubling", "log P steps, in each of which a rank reads one partial result",
    {.regroups = true, .used_knobs = {.piece = true}, .work = doubling_scan_work});

}  // namespace tutti
