#include "coll/shm/buffer_descriptor.hpp"

#include <algorithm>

#include "coll/shm/bounds.hpp"

namespace tutti {
namespace {

static_assert(max_team_size * sizeof(Region) <= StagingArea::scratch_bytes);

/// How far above the start of `range` the call's blocks end, if peers can copy from and to them there.
std::optional<std::size_t> reach_within(const Call& call, int ranks, AddressRange range) {
  const Bounds send(call.send, ranks);
  const Bounds receive(call.receive, ranks);
  if (!send.all_runs || !receive.all_runs || is_tangled(call, send, receive)) return std::nullopt;
  const std::uintptr_t end = std::max({send.end, receive.end, range.start});
  if (std::min(send.begin, receive.begin) < range.start || end - range.start > range.bytes) return std::nullopt;
  return end - range.start;
}

constexpr AddressRange anywhere{0, SIZE_MAX};

Region describe(const Blocks& blocks, Channel& channel, decltype(&StagingArea::packed_input) scratch) {
  if (blocks.list == nullptr) return {blocks.first.data, blocks.first.bytes, blocks.stride};
  std::byte* directory = channel.offer_scratch().*scratch;
  for (int rank = 0; rank < channel.size(); ++rank) {
    const Region region{blocks.list[rank].data, blocks.list[rank].bytes, 0};
    std::memcpy(directory + rank * sizeof region, &region, sizeof region);
  }
  return {.stride = Region::directory};
}

}  // namespace

bool is_all_runs(const Call& call, int ranks) { return reach_within(call, ranks, anywhere).has_value(); }

Vote::Answers expose(Context& context, const Call& call, Question question, bool willing) {
  const int ranks = context.channel.size();
  const auto reach = reach_within(call, ranks, question == Question::cma ? anywhere : context.visible_heap);
  const bool yes = willing && reach;
  if (yes) {
    TeamSegment& segment = context.channel.own_segment();
    segment.buffer_descriptor.send = describe(call.send, context.channel, &StagingArea::packed_input);
    segment.buffer_descriptor.receive = describe(call.receive, context.channel, &StagingArea::packed_output);
    segment.buffer_descriptor.element_bytes = call.reduction.element_bytes;
    segment.buffer_descriptor.reach_mib = divide_up(*reach, mib);
  }
  return context.vote.ask(question, yes);
}

}  // namespace tutti
