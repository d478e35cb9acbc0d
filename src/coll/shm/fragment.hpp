#pragma once

#include <algorithm>
#include <cstring>
#include <utility>

#include "coll/call.hpp"
#include "coll/shm/context.hpp"
#include "coll/shm/route.hpp"

// How senders cut messages into fragments, one per step, and how readers find their fragments.

namespace tutti {

/// The range of the message that travels in `step`; empty after the message's end.
[[gnu::always_inline]] inline Span span_of(const FragmentDescriptor& descriptor, std::uint32_t step) {
  return Span::piece(step, descriptor.piece_bytes, descriptor.total_bytes);
}

/// The fragment that one header has for one reader.
struct Piece : Span {
  const std::byte* data = nullptr;
  std::size_t total_bytes = 0;

  bool is_last() const { return position + bytes == total_bytes; }

  /// `store`, for a result that may be large.
  void deliver(const Buffer& buffer, Delivery delivery) const {
    total_bytes > buffer.bytes || !buffer.is_run() ? store(buffer)
                                                   : delivery(shifted(buffer.data, position), data, bytes);
  }

  /// Copies as much of the fragment as fits into `buffer`.
  [[gnu::always_inline]] void store(const Buffer& buffer) const { buffer.write_within(*this, data); }
};

/// This rank's fragment in the header that `sender` posted in `step`.
[[gnu::always_inline]] inline Piece open_header(const Channel& channel, const Header& header, int sender,
                                                std::uint32_t step) {
  const std::size_t place = channel.place(sender, channel.rank());
  FragmentDescriptor descriptor = header.descriptor;
  const std::byte* payload = channel.payload(header, sender);
  std::size_t offset = place * descriptor.stride;
  if (descriptor.stride == FragmentDescriptor::directory) {
    std::memcpy(&descriptor, payload + place * sizeof descriptor, sizeof descriptor);
    offset = descriptor.stride;
  }
  return {span_of(descriptor, step), payload + offset, descriptor.total_bytes};
}

/// Posts blocks of equal size whole, as the call's only header: one block for all `readers`, or one for each if
/// `scatters`.
template <bool scatters>
[[gnu::always_inline]] inline void post_whole(Channel& channel, const Blocks& blocks, Ranks readers) {
  if (readers.empty()) return;
  const auto bytes = static_cast<std::uint32_t>(blocks.first.bytes);
  channel.post_first({bytes, bytes, scatters ? bytes : 0}, readers, bytes * (scatters ? readers.size() : 1),
                     [&](std::byte* payload) {
                       if (!scatters) return blocks.first.read(0, payload, bytes);
                       for (const int reader : readers)
                         blocks.evenly(reader).read(0, std::exchange(payload, payload + bytes), bytes);
                     });
}

/// Posts a block for each reader whole, behind a directory, as the call's only header.
inline void post_with_directory(Channel& channel, const Blocks& blocks, Ranks readers) {
  if (readers.empty()) return;
  std::size_t bytes = sizeof(FragmentDescriptor) * readers.size();
  for (const int reader : readers) bytes += blocks[reader].bytes;
  channel.post_first({0, 0, FragmentDescriptor::directory}, readers, bytes, [&](std::byte* payload) {
    auto offset = static_cast<std::uint32_t>(sizeof(FragmentDescriptor) * readers.size());
    for (std::size_t place = 0; place < readers.size(); ++place) {
      const Buffer block = blocks[readers[place]];
      const FragmentDescriptor descriptor{block.bytes, static_cast<std::uint32_t>(block.bytes), offset};
      std::memcpy(payload + place * sizeof descriptor, &descriptor, sizeof descriptor);
      block.read(0, payload + offset, block.bytes);
      offset += descriptor.piece_bytes;
    }
  });
}

/// This rank's block from a sender that uses `post_whole`. Null if the sender's count differs, which is an error.
template <bool scatters>
[[gnu::always_inline]] inline const std::byte* await_whole(Channel& channel, int sender, std::size_t bytes) {
  const Header& header = channel.wait(channel.header(sender, 0, scatters ? bytes * channel.others().size() : bytes));
  if (header.descriptor.total_bytes != bytes) [[unlikely]]
    return nullptr;
  return channel.payload(header, sender) + (scatters ? channel.place(sender, channel.rank()) * bytes : 0);
}

/// The largest block for which the payload of `post_whole` fits in a small team's slot.
template <bool scatters>
std::size_t whole_block_limit(int ranks) {
  return LargeSlots::inline_bytes / (scatters ? std::max(ranks - 1, 1) : 1);
}

/// Posts a rank's outgoing blocks fragment by fragment: `post(co_await room(step), step)` for each step that it `has`.
/// A sender with a different block for each reader must have all other ranks as its readers.
class Outbox {
 public:
  Outbox(Context& context, const Call& call, Ranks readers, Collective collective);

  bool has(std::uint32_t step) const { return step < steps_; }
  Channel::RoomWanted room(std::uint32_t step) const;
  void post(std::byte* payload, std::uint32_t step) const;

  /// How a message of `total_bytes` is cut.
  FragmentDescriptor descriptor_for(std::size_t total_bytes) const { return {total_bytes, descriptor_.piece_bytes}; }

 private:
  Context& context_;
  Channel& channel_;
  const Blocks& blocks_;
  Ranks readers_;
  FragmentDescriptor descriptor_;
  std::uint32_t steps_ = 0;
};

}  // namespace tutti
