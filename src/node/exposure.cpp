#include "node/exposure.hpp"

#include <algorithm>

namespace tutti {
namespace {

static_assert(max_team_size * sizeof(Region) <= Ring::scratch_bytes);

bool lies_within(const Blocks& blocks, int ranks, AddressRange range) {
  const auto fits = [&](const Buffer& block) {
    return block.bytes == 0 || (block.is_run() && range.holds(block.data, block.bytes));
  };
  if (blocks.list != nullptr) return std::all_of(blocks.list, blocks.list + ranks, fits);
  return fits(blocks.first) && fits(blocks.evenly(ranks - 1));
}

Region show(const Blocks& blocks, int ranks, std::byte* directory) {
  if (blocks.list == nullptr) return {blocks.first.data, blocks.first.bytes, blocks.stride};
  for (int rank = 0; rank < ranks; ++rank) {
    const Region region{blocks.list[rank].data, blocks.list[rank].bytes, 0};
    std::memcpy(directory + rank * sizeof region, &region, sizeof region);
  }
  return {.stride = Region::directory};
}

}  // namespace

bool lies_within(const Call& call, int ranks, AddressRange range) {
  return lies_within(call.send, ranks, range) && lies_within(call.receive, ranks, range);
}

RollCall::Answers expose(Context& context, const Call& call, Question question, bool willing) {
  const int ranks = context.channel.size();
  const bool yes = willing && (question == Question::cma ? is_all_runs(call, ranks)
                                                         : lies_within(call, ranks, context.visible_heap));
  if (yes) {
    Ring& ring = context.channel.own_ring();
    ring.exposure.send = show(call.send, ranks, ring.packed_input);
    ring.exposure.receive = show(call.receive, ranks, ring.packed_output);
    ring.exposure.element_bytes = call.reduction.element_bytes;
  }
  return context.roll_call.ask(question, yes);
}

}  // namespace tutti
