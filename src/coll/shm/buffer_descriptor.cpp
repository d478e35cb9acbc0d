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

std::optional<std::size_t> reach_for(const Context& context, const Call& call, Question question) {
  return reach_within(call, context.channel.size(),
                      question == Question::cma ? AddressRange{0, SIZE_MAX} : context.visible_heap);
}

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

bool can_expose(const Context& context, const Call& call, Question question) {
  return reach_for(context, call, question).has_value();
}

void reclaim_lines(const Call& call, int ranks) {
  // The peers' caches keep little of more than this.
  constexpr std::size_t most_cached_bytes = 4 * mib;
  for (const Blocks& blocks : {call.send, call.receive}) {
    if (blocks.total_bytes(ranks) > most_cached_bytes) continue;
    for (int rank = 0; rank < (blocks.list != nullptr || blocks.stride != 0 ? ranks : 1); ++rank) {
      const Buffer block = blocks[rank];
      for (std::size_t at = 0; at < block.bytes; at += line_bytes) prefetch_for_writing(block.data + at);
    }
  }
}

Vote::Answers expose(Context& context, const Call& call, Question question, bool willing) {
  const auto reach = reach_for(context, call, question);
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
