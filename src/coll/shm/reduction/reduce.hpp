#pragma once

#include "coll/shm/fragment.hpp"
#include "coll/shm/route.hpp"

// Unless an algorithm has `Traits::regroups`, it reduces its inputs in rank order. The bits of a result then depend
// neither on the algorithm, nor on the rank that computes it, nor on the order of arrival.

namespace tutti {

/// Reduces `context.inputs[0]` up to `[input_count - 1]` into a range of the call's result. `overlaps` says that an
/// input may partly overlap that range.
[[gnu::always_inline]] inline void reduce_into_result(Context& context, const Call& call, std::size_t input_count,
                                                      Span span, bool overlaps) {
  const Buffer& result = call.receive.first;
  const void* const* inputs = context.inputs.data();
  if (input_count == 1) return result.write(span.position, static_cast<const std::byte*>(inputs[0]), span.bytes);
  if (result.is_run() && !overlaps) [[likely]] {
    return call.reduction.apply(result.data + span.position, inputs, input_count, span.bytes);
  }
  std::byte* packed = context.channel.scratch().packed_output;
  call.reduction.apply(packed, inputs, input_count, span.bytes);
  result.write(span.position, packed, span.bytes);
}

/// Points this rank's entry of `context.inputs` at a range of its own data, packed if it has gaps.
[[gnu::always_inline]] inline void add_own_input(Context& context, const Buffer& own, Span span) {
  context.inputs[context.channel.rank()] = context.view(own, span);
}

/// In place, a reduce-scatter writes its block at the start of the buffer that it reads from further on.
template <Collective collective>
bool result_overlaps_input(const Call& call) {
  return collective == Collective::reduce_scatter && call.in_place;
}

}  // namespace tutti
