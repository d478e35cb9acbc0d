#include "transport/compression/chunked_messages.hpp"

#include <bit>
#include <numeric>

#include "base/error.hpp"

namespace tutti {
namespace {

using Clock = std::chrono::steady_clock;

/// Bounds the receiver's unexpected queue, where the MPI keeps up to 64 KiB of each chunk.
constexpr std::size_t most_chunks = 64;
/// Long enough for a copy to reach the speed of the bus.
constexpr std::size_t device_chunk_bytes = mib;
constexpr std::chrono::milliseconds send_timeout(250);

}  // namespace

struct ChunkedMessages::Load {
  Buffer data;
  std::size_t bytes;
  std::size_t pending_chunks;
  // Only a send uses these.
  int receiver = -1;
  int tag = 0;
  std::uint8_t real_bytes = 0;
  Clock::time_point last_progress = Clock::time_point::max() - send_timeout;  ///< never, until all chunks have started
  std::shared_ptr<std::byte> staged;                                          ///< the copy of a message from a GPU
  /// The bounce buffer of a receive whose own buffer has gaps, is too short or is shared.
  std::unique_ptr<std::byte[]> bounce;
  std::uint64_t arrived_chunks = 0;  ///< a bit for each
};

ChunkedMessages::ChunkedMessages(std::unique_ptr<Transport> transport, int job_rank, Seal seal,
                                 Compression* compression, std::size_t chunk_bytes)
    : transport_(std::move(transport)),
      job_rank_(job_rank),
      seal_(seal),
      compression_(compression),
      chunk_bytes_(chunk_bytes),
      free_tags_(most_messages) {
  std::iota(free_tags_.begin(), free_tags_.end(), 0);
  if (compression != nullptr) compressor_.emplace(*compression);
}

std::size_t ChunkedMessages::chunk_bytes_for(std::size_t bytes) const {
  // MPIs send up to 64 KiB eagerly.
  const std::size_t usual = compresses() ? std::clamp(bytes / 8, 16 * kib, 64 * kib) : device_chunk_bytes;
  return round_up(std::max(chunk_bytes_ > 0 ? chunk_bytes_ : usual, divide_up(bytes, most_chunks)), 128);
}

bool ChunkedMessages::pays_to_compress(const Buffer& data, std::uint8_t real_bytes) {
  data.fill();
  // Samples the middle, since the ends of a simulation's array are often boundary values, unlike the rest.
  const auto sample = [&] {
    scratch_.resize(std::max(scratch_.size(), Compressor::sample_bytes));
    const std::size_t position = round_down((data.bytes - Compressor::sample_bytes) / 2, line_bytes);
    return std::span(data.view(position, Compressor::sample_bytes, scratch_.data()), Compressor::sample_bytes);
  };
  return compressor_->pays({data.bytes, real_bytes}, data.bytes, sample);
}

ChunkedMessages::Ticket ChunkedMessages::describe(Header& header, int receiver, const Buffer& data,
                                                  std::uint8_t real_bytes) {
  poll();
  if (data.bytes < least_bytes || free_tags_.empty() || held_bytes_ + data.bytes > most_bytes) return nullptr;
  if (compresses() && !compressor_->codec.allows_loss()) real_bytes = 0;
  if (compresses() ? !pays_to_compress(data, real_bytes) : data.device == nullptr || !may_pipeline(data.bytes))
    return nullptr;
  header = {job_rank_, free_tags_.back(), data.bytes, seal_};
  const std::size_t chunks = divide_up(data.bytes, chunk_bytes_for(data.bytes));
  return std::make_shared<Load>(Load{data, data.bytes, chunks, receiver, header.tag, real_bytes});
}

void ChunkedMessages::dispatch(const Ticket& ticket, FunctionRef<void()> meanwhile) {
  std::erase(free_tags_, ticket->tag);
  held_bytes_ += ticket->bytes;
  const std::size_t chunk_bytes = chunk_bytes_for(ticket->bytes);
  const auto send = [&](int slot, std::span<std::byte> data, Span span) {
    // The last send is synchronous, since the tag may be reused only once the receiver has posted all its receives.
    transport_->send({ticket->receiver, ticket->tag, data, slot, span.end() == ticket->bytes});
    poll();
    meanwhile();
  };
  if (compresses()) {
    ++compression_->messages;
    for (std::size_t index = 0; index * chunk_bytes < ticket->bytes; ++index) {
      const Span span = Span::piece(index, chunk_bytes, ticket->bytes);
      if (!ticket->data.is_run()) scratch_.resize(std::max(scratch_.size(), span.bytes));
      const std::span plain(ticket->data.view(span.position, span.bytes, scratch_.data()), span.bytes);
      std::span<const std::byte> chosen = compressor_->pack({ticket->bytes, ticket->real_bytes}, plain);
      if (chosen.empty()) chosen = plain;
      const int slot = chunks_.add({ticket, {chosen.begin(), chosen.end()}});
      send(slot, chunks_[slot].copy, span);
    }
  } else {
    ticket->data.device->stream(chunk_bytes, [&](const std::shared_ptr<std::byte>& copy, Span span) {
      ticket->staged = copy;
      send(chunks_.add({ticket}), {copy.get() + span.position, span.bytes}, span);
    });
  }
  ticket->last_progress = Clock::now();
}

std::optional<std::size_t> ChunkedMessages::length_of(const Header& bytes) const {
  return bytes.seal == seal_ ? std::optional(bytes.bytes) : std::nullopt;
}

ChunkedMessages::Ticket ChunkedMessages::accept(const Header& header, const Buffer& data, bool is_shared) {
  const std::size_t chunk_bytes = chunk_bytes_for(header.bytes);
  auto ticket = std::make_shared<Load>(Load{data, header.bytes, divide_up(header.bytes, chunk_bytes)});
  if (!data.is_run() || data.bytes < header.bytes || is_shared)
    ticket->bounce = std::make_unique_for_overwrite<std::byte[]>(header.bytes);
  const std::span whole(ticket->bounce ? ticket->bounce.get() : data.data, header.bytes);
  for (std::size_t position = 0; position < whole.size(); position += chunk_bytes) {
    const int slot = chunks_.add(
        {ticket, {}, whole.subspan(position, std::min(chunk_bytes, whole.size() - position)), position / chunk_bytes});
    transport_->receive({header.sender, header.tag, chunks_[slot].destination, slot});
  }
  return ticket;
}

void ChunkedMessages::take_received(const Chunk& chunk) {
  Load& load = *chunk.load;
  const std::size_t chunk_bytes = chunk_bytes_for(load.bytes);
  if (load.bounce)
    load.data.write_within({chunk.index * chunk_bytes, chunk.destination.size()}, chunk.destination.data());
  load.arrived_chunks |= std::uint64_t{1} << chunk.index;
  if (load.data.device != nullptr)
    load.data.device->offer(std::min(std::countr_one(load.arrived_chunks) * chunk_bytes, load.bytes));
}

void ChunkedMessages::poll() {
  std::string failure;
  transport_->poll([&](const Transport::Completion& completion) {
    const Chunk chunk = chunks_.take(completion.id);
    if (!completion.failure.empty()) failure = completion.failure;
    Load& load = *chunk.load;
    --load.pending_chunks;
    if (load.receiver >= 0) {
      restart_timeout(chunk.load);
      if (load.pending_chunks > 0) return;
      free_tags_.push_back(load.tag);
      held_bytes_ -= load.bytes;
      return;
    }
    if (failure.empty() && !completion.fits &&
        (!compresses() || !compressor_->codec.unpack(chunk.destination, completion.bytes)))
      failure = "a chunk of a message has arrived damaged";
    try {
      take_received(chunk);
    } catch (const Error& error) {
      failure = error.what();
    }
  });
  if (!failure.empty()) throw Error(failure);
}

void ChunkedMessages::restart_timeout(const Ticket& ticket) {
  ticket->last_progress = std::max(ticket->last_progress, Clock::now());
}

bool ChunkedMessages::advance(Ticket& ticket) {
  poll();
  if (ticket->pending_chunks == 0 || (ticket->receiver >= 0 && Clock::now() > ticket->last_progress + send_timeout))
    ticket.reset();
  return !ticket;
}

}  // namespace tutti
