#include "stand_in/pipelined_messages.hpp"

namespace tutti::mpi {
namespace {

/// Long enough for a copy to reach the speed of the bus.
constexpr std::size_t usual_chunk_bytes = mib;
constexpr int chunk_tag = 0;
constexpr int invitation_tag = 1;

}  // namespace

struct PipelinedMessages::Message : Load {
  Buffer data;
  std::size_t bytes;
  int peer;
  bool is_send;
  std::uint32_t first_chunk;
  std::size_t ended_chunks = 0;
  std::shared_ptr<std::byte> staged;  ///< the copy that a send's chunks leave from
};

PipelinedMessages::PipelinedMessages(Options options, CommHandle world)
    : ChunkedMessages(std::move(options)),
      invitations(world, invitation_tag),
      chunk_bytes_(round_up(chunk_bytes_or(usual_chunk_bytes), 128)) {}

void PipelinedMessages::post(int sender, int slot) {
  Sender& from = senders_[sender];
  chunks_[slot].has_arrived = false;
  transport().receive({sender, chunk_tag, {chunks_[slot].memory.get(), chunk_bytes_}, slot});
  from.slots.emplace(from.credits++, slot);
}

/// Until the sender has this many, as far as the limit and the memory allow.
void PipelinedMessages::grow(int sender, std::size_t chunks) {
  for (; senders_[sender].slots.size() < chunks && posted_chunks_ < most_posted_chunks; ++posted_chunks_) {
    std::unique_ptr<std::byte[]> memory(new (std::nothrow) std::byte[chunk_bytes_]);
    if (!memory) return;
    post(sender, chunks_.add({.memory = std::move(memory)}));
  }
}

void PipelinedMessages::expect(int sender, std::size_t bytes) {
  Sender& from = senders_[sender];
  from.expected_chunks += expected_in(bytes);
  if (!invitations.may_invite()) return;
  const std::uint32_t earlier_credits = from.credits;
  grow(sender, from.expected_chunks);
  const std::size_t needed = std::min(from.expected_chunks, most_posted_chunks);
  if (from.slots.size() < needed) missing_chunks_ = std::max(missing_chunks_, needed - from.slots.size());
  // Twice as many let the sender start its next messages before these have been read.
  if (posted_chunks_ + from.expected_chunks <= most_posted_chunks / 2) grow(sender, 2 * from.expected_chunks);
  if (from.credits != earlier_credits) invitations.invite(sender, from.credits);
}

void PipelinedMessages::stop_expecting(int sender, std::size_t bytes) {
  senders_[sender].expected_chunks -= expected_in(bytes);
}

ChunkedMessages::Ticket PipelinedMessages::describe(Header& header, int receiver, const Buffer& data,
                                                    std::uint8_t /*real_bytes*/) {
  const std::optional<std::uint32_t> credits = invitations.credits_from(receiver, data.bytes);
  const Receiver& to = receivers_[receiver];
  if (!credits || to.has_failed || *credits - to.sent_chunks < chunks_in(data.bytes)) return nullptr;
  header = make_header(to.sent_chunks, data.bytes);
  return std::make_shared<Message>(Message{{}, data, data.bytes, receiver, true, to.sent_chunks});
}

void PipelinedMessages::dispatch(const Ticket& ticket, FunctionRef<void()> meanwhile) {
  const auto message = std::static_pointer_cast<Message>(ticket);
  Receiver& to = receivers_[message->peer];
  to.has_failed = true;
  message->data.device->stream(chunk_bytes_, [&](const std::shared_ptr<std::byte>& copy, Span span) {
    message->staged = copy;
    transport().send({message->peer, chunk_tag, {copy.get() + span.position, span.bytes}, chunks_.add({message})});
    ++to.sent_chunks;
    poll();
    meanwhile();
  });
  to.has_failed = false;
}

ChunkedMessages::Ticket PipelinedMessages::accept(const Header& header, const Buffer& data, bool /*is_shared*/) {
  return std::make_shared<Message>(Message{{}, data, header.bytes, header.sender, false, header.key});
}

void PipelinedMessages::poll() {
  transport().poll([&](const Transport::Completion& completion) {
    if (Chunk& chunk = chunks_[completion.id]; !chunk.send) {
      chunk.has_arrived = true;
    } else {
      ++chunks_.take(completion.id).send->ended_chunks;
    }
  });
}

void PipelinedMessages::take_arrived(Message& message) {
  Sender& from = senders_[message.peer];
  while (message.ended_chunks < chunks_in(message.bytes)) {
    const std::uint32_t number = message.first_chunk + static_cast<std::uint32_t>(message.ended_chunks);
    const int slot = from.slots.at(number);
    if (!chunks_[slot].has_arrived) return;
    const Span span = Span::piece(message.ended_chunks++, chunk_bytes_, message.bytes);
    message.data.write_within(span, chunks_[slot].memory.get());
    from.slots.erase(number);
    if (missing_chunks_ > 0 && from.slots.size() >= from.expected_chunks) {
      chunks_.take(slot);
      --posted_chunks_;
      --missing_chunks_;
    } else {
      post(message.peer, slot);
    }
    if (span.end() == message.bytes) invitations.invite(message.peer, from.credits);
    if (message.data.device != nullptr) message.data.device->offer(span.end());
  }
}

bool PipelinedMessages::advance(Ticket& ticket) {
  poll();
  auto& message = static_cast<Message&>(*ticket);
  if (!message.is_send) take_arrived(message);
  if (message.ended_chunks == chunks_in(message.bytes)) ticket.reset();
  return !ticket;
}

}  // namespace tutti::mpi
