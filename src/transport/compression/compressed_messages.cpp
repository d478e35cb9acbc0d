#include "transport/compression/compressed_messages.hpp"

#include <numeric>

#include "base/error.hpp"

namespace tutti {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int most_messages = 1024;
/// Bounds the receiver's unexpected queue, where the MPI keeps up to 64 KiB of each chunk.
constexpr std::size_t most_chunks = 64;
constexpr std::chrono::milliseconds send_timeout(250);

}  // namespace

struct CompressedMessages::Load {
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

CompressedMessages::CompressedMessages(std::unique_ptr<Transport> transport, int job_rank, Seal seal,
                                       Compression& shared, std::size_t chunk_bytes)
    : transport_(std::move(transport)),
      job_rank_(job_rank),
      seal_(seal),
      shared_(shared),
      compressor_(shared),
      chunk_bytes_(chunk_bytes),
      free_tags_(most_messages) {
  std::iota(free_tags_.begin(), free_tags_.end(), 0);
}

std::size_t CompressedMessages::chunk_bytes_for(std::size_t bytes) const {
  // MPIs send up to 64 KiB eagerly.
  const std::size_t wanted = chunk_bytes_ > 0 ? chunk_bytes_ : std::clamp(bytes / 8, 16 * kib, 64 * kib);
  return round_up(std::max(wanted, divide_up(bytes, most_chunks)), 128);
}

CompressedMessages::Ticket CompressedMessages::describe(Header& header, int receiver, const Buffer& data,
                                                        std::uint8_t real_bytes) {
  poll();
  if (data.bytes < least_bytes || free_tags_.empty() || held_bytes_ + data.bytes > most_bytes) return nullptr;
  if (!compressor_.codec.allows_loss()) real_bytes = 0;
  // Samples the middle, since the ends of a simulation's array are often boundary values, unlike the rest.
  const auto sample = [&] {
    scratch_.resize(std::max(scratch_.size(), Compressor::sample_bytes));
    const std::size_t position = round_down((data.bytes - Compressor::sample_bytes) / 2, line_bytes);
    return std::span(data.view(position, Compressor::sample_bytes, scratch_.data()), Compressor::sample_bytes);
  };
  if (!compressor_.pays({data.bytes, real_bytes}, data.bytes, sample)) return nullptr;
  header = {job_rank_, free_tags_.back(), data.bytes, seal_};
  const std::size_t chunks = divide_up(data.bytes, chunk_bytes_for(data.bytes));
  return std::make_shared<Load>(Load{data, data.bytes, chunks, receiver, header.tag, real_bytes});
}

void CompressedMessages::dispatch(const Ticket& ticket, FunctionRef<void()> meanwhile) {
  std::erase(free_tags_, ticket->tag);
  held_bytes_ += ticket->bytes;
  ++shared_.messages;
  const std::size_t chunk_bytes = chunk_bytes_for(ticket->bytes);
  for (std::size_t position = 0; position < ticket->bytes; position += chunk_bytes) {
    const std::size_t bytes = std::min(chunk_bytes, ticket->bytes - position);
    if (!ticket->data.is_run()) scratch_.resize(std::max(scratch_.size(), bytes));
    const std::span plain(ticket->data.view(position, bytes, scratch_.data()), bytes);
    std::span<const std::byte> chosen = compressor_.pack({ticket->bytes, ticket->real_bytes}, plain);
    if (chosen.empty()) chosen = plain;
    const int slot = chunks_.add({ticket, {chosen.begin(), chosen.end()}});
    // The last send is synchronous, since the tag may be reused only once the receiver has posted all its receives.
    transport_->send({ticket->receiver, ticket->tag, chunks_[slot].copy, slot, position + bytes == ticket->bytes});
    poll();
    meanwhile();
  }
  ticket->last_progress = Clock::now();
}

std::optional<std::size_t> CompressedMessages::length_of(const Header& bytes) const {
  return bytes.seal == seal_ ? std::optional(bytes.bytes) : std::nullopt;
}

CompressedMessages::Ticket CompressedMessages::accept(const Header& header, const Buffer& data, bool is_shared) {
  const std::size_t chunk_bytes = chunk_bytes_for(header.bytes);
  auto ticket = std::make_shared<Load>(Load{data, header.bytes, divide_up(header.bytes, chunk_bytes)});
  if (!data.is_run() || data.bytes < header.bytes || is_shared)
    ticket->bounce = std::make_unique_for_overwrite<std::byte[]>(header.bytes);
  const std::span whole(ticket->bounce ? ticket->bounce.get() : data.data, header.bytes);
  for (std::size_t position = 0; position < whole.size(); position += chunk_bytes) {
    const int slot = chunks_.add({ticket, {}, whole.subspan(position, std::min(chunk_bytes, whole.size() - position))});
    transport_->receive({header.sender, header.tag, chunks_[slot].destination, slot});
  }
  return ticket;
}

void CompressedMessages::poll() {
  std::string failure;
  transport_->poll([&](const Transport::Completion& completion) {
    const Chunk chunk = chunks_.take(completion.id);
    if (!completion.failure.empty()) failure = completion.failure;
    Load& load = *chunk.load;
    --load.pending_chunks;
    if (load.receiver >= 0) {
      load.last_progress = std::max(load.last_progress, Clock::now());
      if (load.pending_chunks > 0) return;
      free_tags_.push_back(load.tag);
      held_bytes_ -= load.bytes;
      return;
    }
    if (failure.empty() && !completion.fits && !compressor_.codec.unpack(chunk.destination, completion.bytes))
      failure = "a compressed message has arrived damaged";
    if (!load.bounce) return;
    const auto position = static_cast<std::size_t>(chunk.destination.data() - load.bounce.get());
    load.data.write_within({position, chunk.destination.size()}, chunk.destination.data());
  });
  if (!failure.empty()) throw Error(failure);
}

bool CompressedMessages::advance(Ticket& ticket) {
  poll();
  if (ticket->pending_chunks == 0 || (ticket->receiver >= 0 && Clock::now() > ticket->last_progress + send_timeout))
    ticket.reset();
  return !ticket;
}

}  // namespace tutti
