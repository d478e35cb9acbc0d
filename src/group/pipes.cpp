#include "group/pipes.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <string>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "kernels/copy.hpp"

namespace tutti {
namespace {

/// A pipe starts with the bytes ever written and ever read, each on lines of their own.
constexpr std::size_t pipe_head_bytes = 4 * line_bytes;

std::size_t pipe_capacity(int ranks) { return std::bit_floor(std::clamp(4 * mib / ranks, 16 * kib, 512 * kib)); }

}  // namespace

class Pipes::Pipe {
 public:
  Pipe(std::byte* memory, std::size_t capacity)
      : written_(*reinterpret_cast<std::uint64_t*>(memory)),
        read_(*reinterpret_cast<std::uint64_t*>(memory + pipe_head_bytes / 2)),
        ring_(memory + pipe_head_bytes),
        capacity_(capacity) {}

  // Each moves as much as it can from `done` on, and tells whether that was all.

  bool write(std::span<const std::byte> data, std::size_t& done) const {
    return move(
        written_, [&] { return read_.load(std::memory_order_acquire) + capacity_; }, data.size(), done,
        [&](std::byte* place, std::size_t bytes) { copy_bytes(place, data.data() + done, bytes); });
  }

  bool read(std::span<std::byte> data, std::size_t& done) const {
    return move(
        read_, [&] { return written_.load(std::memory_order_acquire); }, data.size(), done,
        [&](const std::byte* place, std::size_t bytes) { copy_bytes(data.data() + done, place, bytes); });
  }

 private:
  /// In pieces, so that both ends copy at once.
  template <class Limit, class Copy>
  bool move(std::atomic_ref<std::uint64_t> own, Limit limit, std::size_t bytes, std::size_t& done, Copy copy) const {
    for (std::uint64_t position = own.load(std::memory_order_relaxed); done < bytes;) {
      const std::size_t offset = position % capacity_;
      const std::size_t some = std::min({bytes - done, limit() - position, capacity_ - offset, capacity_ / 8});
      if (some == 0) return false;
      copy(ring_ + offset, some);
      done += some;
      own.store(position += some, std::memory_order_release);
    }
    return true;
  }

  std::atomic_ref<std::uint64_t> written_;
  std::atomic_ref<std::uint64_t> read_;
  std::byte* ring_;
  std::size_t capacity_;
};

class Pipes::Message final : public Transfer {
 public:
  Message(Pipes& pipes, const Parcel& parcel)
      : Transfer(parcel.peer), tag(parcel.tag), data(parcel.data), pipes_(pipes) {}

  bool is_done() override {
    if (!is_over_) pipes_.advance();
    if (sent_bytes_ > data.size()) {
      throw Error("rank " + std::to_string(peer) + " has sent " + std::to_string(sent_bytes_) +
                  " bytes, and the receive has room for " + std::to_string(data.size()));
    }
    return is_over_;
  }

  bool matches(int sender, int sent_tag) const { return (peer == sender || peer == any_rank) && tag == sent_tag; }

  void end(int other, std::size_t sent_bytes) {
    peer = other;
    sent_bytes_ = sent_bytes;
    fits = sent_bytes == data.size();
    is_over_ = true;
  }

  void take(const UnexpectedMessage& unexpected_message) {
    std::copy_n(unexpected_message.data.begin(), std::min(unexpected_message.data.size(), data.size()), data.begin());
    end(unexpected_message.sender, unexpected_message.data.size());
  }

  const int tag;
  const std::span<std::byte> data;
  std::size_t header_done = 0;
  std::size_t data_done = 0;

 private:
  Pipes& pipes_;
  std::size_t sent_bytes_ = 0;
  bool is_over_ = false;
};

std::size_t Pipes::bytes_for(int ranks) { return (pipe_head_bytes + pipe_capacity(ranks)) * ranks * ranks; }

Pipes::Pipes(std::byte* memory, int rank, int ranks)
    : memory_(memory), rank_(rank), ranks_(ranks), outboxes_(ranks), inboxes_(ranks) {}

Pipes::Pipe Pipes::pipe(int from, int to) const {
  return {memory_ + (pipe_head_bytes + pipe_capacity(ranks_)) * (to * ranks_ + from), pipe_capacity(ranks_)};
}

std::shared_ptr<Transfer> Pipes::start(const Parcel& parcel) {
  auto message = std::make_shared<Message>(*this, parcel);
  const auto is_match = [&](const UnexpectedMessage& unexpected_message) {
    return message->matches(unexpected_message.sender, unexpected_message.tag);
  };
  if (parcel.is_sent) {
    outboxes_[parcel.peer].push_back(message);
  } else if (const auto unexpected_message = std::ranges::find_if(unexpected_messages_, is_match);
             unexpected_message != unexpected_messages_.end()) {
    message->take(*unexpected_message);
    unexpected_messages_.erase(unexpected_message);
  } else {
    receives_.push_back(message);
  }
  return message;
}

void Pipes::advance() {
  for (int peer = 0; peer < ranks_; ++peer) {
    push(peer);
    pull(peer);
  }
}

void Pipes::push(int receiver) {
  for (auto& outbox = outboxes_[receiver]; !outbox.empty(); outbox.pop_front()) {
    Message& message = *outbox.front();
    const Header header{message.tag, message.data.size()};
    const Pipe out = pipe(rank_, receiver);
    if (!out.write(std::as_bytes(std::span(&header, 1)), message.header_done) ||
        !out.write(message.data, message.data_done))
      return;
    message.end(receiver, message.data.size());
  }
}

std::shared_ptr<Pipes::Message> Pipes::claim_receive(int sender, int tag, std::size_t least_bytes) {
  const auto found =
      std::ranges::find_if(receives_, [&](const auto& message) { return message->matches(sender, tag); });
  if (found == receives_.end() || (*found)->data.size() < least_bytes) return nullptr;
  std::shared_ptr<Message> message = std::move(*found);
  receives_.erase(found);
  return message;
}

void Pipes::pull(int sender) {
  Inbox& inbox = inboxes_[sender];
  const auto is_expected = [&](const auto& message) { return message->peer == sender || message->peer == any_rank; };
  while (inbox.header_done > 0 || std::ranges::any_of(receives_, is_expected)) {
    const Pipe in = pipe(sender, rank_);
    const auto& [tag, bytes] = inbox.header;
    if (inbox.header_done < sizeof inbox.header) {
      if (!in.read(std::as_writable_bytes(std::span(&inbox.header, 1)), inbox.header_done)) return;
      inbox.receive = claim_receive(sender, static_cast<int>(tag), bytes);
      if (!inbox.receive) inbox.unexpected_message.resize(bytes);
    }
    if (!in.read(inbox.receive ? inbox.receive->data.first(bytes) : inbox.unexpected_message, inbox.data_done)) return;
    if (inbox.receive) {
      inbox.receive->end(sender, bytes);
    } else if (UnexpectedMessage unexpected_message{sender, static_cast<int>(tag), std::move(inbox.unexpected_message)};
               const std::shared_ptr<Message> late = claim_receive(sender, unexpected_message.tag, 0)) {
      late->take(unexpected_message);
    } else {
      unexpected_messages_.push_back(std::move(unexpected_message));
    }
    inbox = {};
  }
}

}  // namespace tutti
