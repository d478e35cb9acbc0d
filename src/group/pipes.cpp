#include "group/pipes.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <string>
#include <utility>

#include "base/arithmetic.hpp"
#include "kernels/copy.hpp"

namespace tutti {
namespace {

/// A pipe starts with two counters, of the bytes written and read so far, each on cache lines of its own.
constexpr std::size_t pipe_head_bytes = 4 * line_bytes;

std::size_t pipe_capacity(int ranks) { return std::bit_floor(std::clamp(4 * mib / ranks, 16 * kib, 512 * kib)); }

bool matches(const Transport::Transfer& receive, int sender, int tag) {
  return (receive.peer == sender || receive.peer == any_rank) && receive.tag == tag;
}

}  // namespace

class Pipes::Pipe {
 public:
  Pipe(std::byte* memory, std::size_t capacity)
      : written_(*reinterpret_cast<std::uint64_t*>(memory)),
        read_(*reinterpret_cast<std::uint64_t*>(memory + pipe_head_bytes / 2)),
        ring_(memory + pipe_head_bytes),
        capacity_(capacity) {}

  // Each copies as much of `data` as it can from offset `done`, advances `done`, and returns whether it reached the
  // end.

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
  /// Copies in pieces, so that the writer and the reader copy at the same time.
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

std::size_t Pipes::bytes_for(int ranks) { return (pipe_head_bytes + pipe_capacity(ranks)) * ranks * ranks; }

Pipes::Pipes(std::byte* memory, int rank, int ranks)
    : memory_(memory), rank_(rank), ranks_(ranks), outboxes_(ranks), inboxes_(ranks) {}

Pipes::Pipe Pipes::pipe(int from, int to) const {
  return {memory_ + (pipe_head_bytes + pipe_capacity(ranks_)) * (to * ranks_ + from), pipe_capacity(ranks_)};
}

void Pipes::receive(const Transfer& transfer) {
  const auto found = std::ranges::find_if(
      unexpected_, [&](const UnexpectedMessage& message) { return matches(transfer, message.sender, message.tag); });
  if (found == unexpected_.end()) return receives_.push_back(transfer);
  deliver(*found, transfer);
  unexpected_.erase(found);
}

void Pipes::poll(FunctionRef<void(const Completion&)> completed) {
  for (int peer = 0; peer < ranks_; ++peer) {
    push(peer);
    pull(peer);
  }
  for (auto& [completion, failure] : completions_) {
    completion.failure = failure;
    completed(completion);
  }
  completions_.clear();
}

void Pipes::deliver(const UnexpectedMessage& message, const Transfer& receive) {
  std::copy_n(message.data.begin(), std::min(message.data.size(), receive.data.size()), receive.data.begin());
  complete(receive, message.sender, message.data.size());
}

void Pipes::complete(const Transfer& transfer, int peer, std::size_t bytes) {
  const std::size_t room = transfer.data.size();
  completions_.emplace_back(Completion{transfer.id, peer, bytes, bytes == room},
                            bytes <= room ? ""
                                          : "rank " + std::to_string(peer) + " has sent " + std::to_string(bytes) +
                                                " bytes, and the receive has room for " + std::to_string(room));
}

void Pipes::cancel(FunctionRef<bool(int)> is_selected) {
  const auto is_affected = [&](const Transfer& transfer) { return is_selected(transfer.id); };
  for (Outbox& outbox : outboxes_) {
    outbox.is_closed |= outbox.header_done > 0 && !outbox.sends.empty() && is_affected(outbox.sends.front());
    std::erase_if(outbox.sends, is_affected);
  }
  for (Inbox& inbox : inboxes_) inbox.is_closed |= inbox.receive && is_affected(*inbox.receive);
  receives_.remove_if(is_affected);
  std::erase_if(completions_, [&](const auto& entry) { return is_selected(entry.first.id); });
}

void Pipes::push(int receiver) {
  for (Outbox& outbox = outboxes_[receiver]; !outbox.sends.empty() && !outbox.is_closed; outbox.sends.pop_front()) {
    const Transfer& transfer = outbox.sends.front();
    const Header header{transfer.tag, transfer.data.size()};
    const Pipe out = pipe(rank_, receiver);
    if (!out.write(std::as_bytes(std::span(&header, 1)), outbox.header_done) ||
        !out.write(transfer.data, outbox.data_done))
      return;
    outbox.header_done = outbox.data_done = 0;
    complete(transfer, receiver, transfer.data.size());
  }
}

std::optional<Transport::Transfer> Pipes::match_receive(int sender, int tag, std::size_t least_bytes) {
  const auto found = std::ranges::find_if(receives_, [&](const Transfer& each) { return matches(each, sender, tag); });
  if (found == receives_.end() || found->data.size() < least_bytes) return std::nullopt;
  const Transfer matched = *found;
  receives_.erase(found);
  return matched;
}

void Pipes::pull(int sender) {
  Inbox& inbox = inboxes_[sender];
  const auto could_match = [&](const Transfer& each) { return each.peer == sender || each.peer == any_rank; };
  while (!inbox.is_closed && (inbox.header_done > 0 || std::ranges::any_of(receives_, could_match))) {
    const Pipe in = pipe(sender, rank_);
    const auto& [tag, bytes] = inbox.header;
    if (inbox.header_done < sizeof inbox.header) {
      if (!in.read(std::as_writable_bytes(std::span(&inbox.header, 1)), inbox.header_done)) return;
      inbox.receive = match_receive(sender, static_cast<int>(tag), bytes);
      if (!inbox.receive) inbox.unexpected.resize(bytes);
    }
    if (!in.read(inbox.receive ? inbox.receive->data.first(bytes) : inbox.unexpected, inbox.data_done)) return;
    if (inbox.receive) {
      complete(*inbox.receive, sender, bytes);
    } else if (UnexpectedMessage message{sender, static_cast<int>(tag), std::move(inbox.unexpected)};
               const std::optional<Transfer> late = match_receive(sender, message.tag, 0)) {
      deliver(message, *late);
    } else {
      unexpected_.push_back(std::move(message));
    }
    inbox = {};
  }
}

}  // namespace tutti
