#include "transport/compression/compressed_messages.hpp"

#include <chrono>
#include <numeric>

#include "base/error.hpp"

namespace tutti {
namespace {

using Clock = std::chrono::steady_clock;

/// Bounds the receiver's unexpected queue, where the MPI keeps up to 64 KiB of each chunk.
constexpr std::size_t most_chunks = 64;
constexpr std::chrono::milliseconds send_timeout(250);

}  // namespace

struct CompressedMessages::Message : Load {
  Buffer data;
  std::size_t bytes;
  std::size_t pending_chunks;
  // Only a send uses these.
  int receiver = -1;
  int tag = 0;
  std::uint8_t real_bytes = 0;
  Clock::time_point last_progress = Clock::time_point::max() - send_timeout;  ///< never, until all chunks have started
  /// The bounce buffer of a receive whose own buffer has gaps, is too short or is shared.
  std::unique_ptr<std::byte[]> bounce;
};

CompressedMessages::CompressedMessages(Options options, Compression& compression)
    : ChunkedMessages(std::move(options)),
      compression_(compression),
      compressor_(compression),
      free_tags_(most_messages) {
  std::iota(free_tags_.begin(), free_tags_.end(), 0);
}

std::size_t CompressedMessages::chunk_bytes_for(std::size_t bytes) const {
  // MPIs send up to 64 KiB eagerly.
  const std::size_t usual = chunk_bytes_or(std::clamp(bytes / 8, 16 * kib, 64 * kib));
  return round_up(std::max(usual, divide_up(bytes, most_chunks)), 128);
}

bool CompressedMessages::pays_to_compress(const Buffer& data, std::uint8_t real_bytes) {
  data.fill();
  // Samples the middle, since the ends of a simulation's array are often boundary values, unlike the rest.
  const auto sample = [&] {
    scratch_.resize(std::max(scratch_.size(), Compressor::sample_bytes));
    const std::size_t position = round_down((data.bytes - Compressor::sample_bytes) / 2, line_bytes);
    return std::span(data.view(position, Compressor::sample_bytes, scratch_.data()), Compressor::sample_bytes);
  };
  return compressor_.pays({data.bytes, real_bytes}, data.bytes, sample);
}

ChunkedMessages::Ticket CompressedMessages::describe(Header& header, int receiver, const Buffer& data,
                                                     std::uint8_t real_bytes) {
  poll();
  if (free_tags_.empty() || held_bytes_ + data.bytes > most_bytes) return nullptr;
  if (!compressor_.codec.allows_loss()) real_bytes = 0;
  if (!pays_to_compress(data, real_bytes)) return nullptr;
  const int tag = free_tags_.back();
  header = make_header(tag, data.bytes);
  const std::size_t chunks = divide_up(data.bytes, chunk_bytes_for(data.bytes));
  return std::make_shared<Message>(Message{{}, data, data.bytes, chunks, receiver, tag, real_bytes});
}

void CompressedMessages::dispatch(const Ticket& ticket, FunctionRef<void()> meanwhile) {
  const auto message = std::static_pointer_cast<Message>(ticket);
  std::erase(free_tags_, message->tag);
  held_bytes_ += message->bytes;
  ++compression_.messages;
  const std::size_t chunk_bytes = chunk_bytes_for(message->bytes);
  for (std::size_t index = 0; index * chunk_bytes < message->bytes; ++index) {
    const Span span = Span::piece(index, chunk_bytes, message->bytes);
    if (!message->data.is_run()) scratch_.resize(std::max(scratch_.size(), span.bytes));
    const std::span plain(message->data.view(span.position, span.bytes, scratch_.data()), span.bytes);
    std::span<const std::byte> chosen = compressor_.pack({message->bytes, message->real_bytes}, plain);
    if (chosen.empty()) chosen = plain;
    const int slot = chunks_.add({message, {chosen.begin(), chosen.end()}});
    // The last send is synchronous, since the tag may be reused only once the receiver has posted all its receives.
    transport().send({message->receiver, message->tag, chunks_[slot].copy, slot, span.end() == message->bytes});
    poll();
    meanwhile();
  }
  message->last_progress = Clock::now();
}

ChunkedMessages::Ticket CompressedMessages::accept(const Header& header, const Buffer& data, bool is_shared) {
  const std::size_t chunk_bytes = chunk_bytes_for(header.bytes);
  auto message = std::make_shared<Message>(Message{{}, data, header.bytes, divide_up(header.bytes, chunk_bytes)});
  // Otherwise the chunks are decompressed in place.
  if (!data.is_run() || data.bytes < header.bytes || is_shared)
    message->bounce = std::make_unique_for_overwrite<std::byte[]>(header.bytes);
  const std::span whole(message->bounce ? message->bounce.get() : data.data, header.bytes);
  for (std::size_t position = 0; position < whole.size(); position += chunk_bytes) {
    const int slot =
        chunks_.add({message, {}, whole.subspan(position, std::min(chunk_bytes, whole.size() - position)), position});
    transport().receive({header.sender, narrow<int>(header.key), chunks_[slot].destination, slot});
  }
  return message;
}

void CompressedMessages::poll() {
  std::string failure;
  transport().poll([&](const Transport::Completion& completion) {
    const Chunk chunk = chunks_.take(completion.id);
    if (!completion.failure.empty()) failure = completion.failure;
    Message& message = *chunk.message;
    --message.pending_chunks;
    if (message.receiver >= 0) {
      message.last_progress = std::max(message.last_progress, Clock::now());
      if (message.pending_chunks > 0) return;
      free_tags_.push_back(message.tag);
      held_bytes_ -= message.bytes;
      return;
    }
    if (failure.empty() && !completion.fits && !compressor_.codec.unpack(chunk.destination, completion.bytes))
      failure = "a chunk of a message has arrived damaged";
    if (message.bounce) message.data.write_within({chunk.position, chunk.destination.size()}, chunk.destination.data());
  });
  if (!failure.empty()) throw Error(failure);
}

bool CompressedMessages::advance(Ticket& ticket) {
  poll();
  const auto& message = static_cast<const Message&>(*ticket);
  if (message.pending_chunks == 0 || (message.receiver >= 0 && Clock::now() > message.last_progress + send_timeout))
    ticket.reset();
  return !ticket;
}

}  // namespace tutti
