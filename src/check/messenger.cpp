#include "check/messenger.hpp"

#include "base/waiter.hpp"

namespace tutti::check {
namespace {

constexpr int message_tag = 0;
constexpr int barrier_tag = 1;
constexpr int barrier_id = -1;

}  // namespace

void Messenger::send(Message message) {
  const int id = pending_.add({std::move(message), true});
  auto& [peer, bytes] = pending_[id].message;
  transport_.send({peer, message_tag, bytes, id, true});
  ++sends_;
}

std::optional<Messenger::Message> Messenger::receive() {
  while (const std::optional<Transport::Envelope> envelope = transport_.probe(message_tag)) {
    const int id = pending_.add({{envelope->peer, std::vector<std::byte>(envelope->bytes)}, false});
    transport_.receive({envelope->peer, message_tag, pending_[id].message.bytes, id});
    ++receives_;
  }
  transport_.poll([&](const Transport::Completion& completion) {
    if (completion.id == barrier_id) return void(--barrier_transfers_);
    auto [message, is_send] = pending_.take(completion.id);
    --(is_send ? sends_ : receives_);
    if (!is_send && completion.failure.empty()) arrived_.push_back(std::move(message));
  });
  if (arrived_.empty()) return std::nullopt;
  Message message = std::move(arrived_.front());
  arrived_.pop_front();
  return message;
}

/// Sends are synchronous, and a rank enters a dissemination barrier once its own have completed. So after the barrier
/// every message has been matched by a receive.
std::vector<Messenger::Message> Messenger::drain(int rank, int size) {
  Waiter waiter({.oversubscribed = true});
  std::vector<Message> messages;
  const auto await_none = [&](const int& transfers) {
    waiter.until([&] {
      while (std::optional<Message> message = receive()) messages.push_back(std::move(*message));
      return transfers == 0;
    });
  };
  await_none(sends_);
  for (int distance = 1; distance < size; distance *= 2) {
    transport_.receive({(rank + size - distance) % size, barrier_tag, {}, barrier_id});
    transport_.send({(rank + distance) % size, barrier_tag, {}, barrier_id});
    barrier_transfers_ = 2;
    await_none(barrier_transfers_);
  }
  await_none(receives_);
  return messages;
}

}  // namespace tutti::check
