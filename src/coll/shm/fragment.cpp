#include "coll/shm/fragment.hpp"

namespace tutti {
namespace {

/// Pieces of a cache line or more start on a line, so that no two readers fetch the same line.
std::size_t padded(std::size_t bytes) { return bytes < line_bytes ? bytes : round_up(bytes, line_bytes); }

}  // namespace

Outbox::Outbox(Context& context, const Call& call, Ranks readers, Collective collective)
    : context_(context), channel_(context.channel), blocks_(call.send), readers_(readers) {
  const bool scatters = has_block_per_reader(collective);
  const std::size_t unit_bytes = call.reduction.element_bytes;
  std::size_t longest = blocks_.first.bytes;
  std::size_t piece_bytes = 0;
  if (scatters && blocks_.list != nullptr) {
    std::size_t served = 0;
    longest = 0;
    for (const int reader : readers) {
      longest = std::max(longest, blocks_[reader].bytes);
      served += blocks_[reader].bytes > 0;
    }
    // Pieces must have the same size on all ranks if they are reduced, or if they overwrite data that is still to be
    // sent. Otherwise the step's space is divided among the readers whose block is not empty.
    piece_bytes = collective == Collective::reduce_scatter || call.in_place
                      ? context.piece_bytes(Context::any_length, channel_.others().size(), unit_bytes)
                      : context.piece_bytes(flows_one_way(collective) ? longest : Context::any_length,
                                            std::max<std::size_t>(served, 1), unit_bytes);
    descriptor_.stride = FragmentDescriptor::directory;
  } else {
    piece_bytes = context.piece_bytes(flows_one_way(collective) ? longest : Context::any_length,
                                      scatters ? channel_.others().size() : 1, unit_bytes);
    if (scatters) descriptor_.stride = padded(std::min(piece_bytes, longest));
  }
  descriptor_.total_bytes = longest;
  descriptor_.piece_bytes = piece_bytes;
  // Even an empty message takes a step, since its reader cannot know that it is empty.
  if (!readers.empty()) steps_ = longest <= piece_bytes ? 1 : divide_up(longest, piece_bytes);
}

Channel::RoomWanted Outbox::room(std::uint32_t step) const {
  if (descriptor_.stride == 0) return channel_.room_to_give(step, span_of(descriptor_, step).bytes);
  if (descriptor_.stride != FragmentDescriptor::directory)
    return channel_.room_to_give(step, descriptor_.stride * readers_.size());
  std::size_t bytes = sizeof(FragmentDescriptor) * readers_.size();
  for (const int reader : readers_) bytes += span_of(descriptor_for(blocks_[reader].bytes), step).bytes;
  return channel_.room_to_give(step, bytes);
}

void Outbox::post(std::byte* payload, std::uint32_t step) const {
  const Span span = span_of(descriptor_, step);
  if (descriptor_.stride == 0) {
    context_.stage(payload, blocks_.first, span);
  } else if (descriptor_.stride != FragmentDescriptor::directory) {
    for (const int reader : readers_) {
      context_.stage(payload, blocks_[reader], span);
      payload += descriptor_.stride;
    }
  } else {
    std::size_t offset = sizeof(FragmentDescriptor) * readers_.size();
    for (std::size_t place = 0; place < readers_.size(); ++place) {
      const Buffer block = blocks_[readers_[place]];
      FragmentDescriptor descriptor = descriptor_for(block.bytes);
      descriptor.stride = offset;
      std::memcpy(payload + place * sizeof descriptor, &descriptor, sizeof descriptor);
      const Span own = span_of(descriptor, step);
      context_.stage(payload + offset, block, own);
      offset += own.bytes;
    }
  }
  channel_.publish(descriptor_, readers_);
}

}  // namespace tutti
