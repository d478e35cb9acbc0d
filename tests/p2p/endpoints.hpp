#pragma once

#include <deque>

#include "p2p/endpoint.hpp"
#include "support/ranks.hpp"

namespace tutti::test::messages {

using Bytes = std::vector<std::byte>;

/// The data of the message with this number.
inline Bytes text_of(std::size_t number, std::size_t bytes) {
  Bytes all(bytes);
  for (std::size_t i = 0; i < bytes; ++i) all[i] = static_cast<std::byte>((number >> i % 3 * 8) + i + i / 251);
  return all;
}

/// An operation with its buffer.
struct Transfer {
  Bytes data;
  progress::Owned<> operation;
};

/// The endpoints of a node's ranks, in one process. A rank's calls come from one thread at a time, unless
/// `has_threads`.
class Endpoints {
 public:
  struct Shape {
    int ranks = 2;
    bool has_rendezvous = true;
    bool has_threads = false;
  };

  explicit Endpoints(Shape shape)
      : memory_(Segment::create(p2p::Mailboxes::bytes_for(shape.ranks))),
        node_({.ranks = shape.ranks, .cma = true, .heap = common_heap()}) {
    for (int rank = 0; rank < shape.ranks; ++rank) {
      endpoints_.emplace_back(
          mailboxes(shape.ranks), rank, mutexes_.emplace_back(shape.has_threads),
          p2p::Endpoint::Options{false, shape.has_rendezvous ? node_.open_rendezvous(rank, rank % 2 == 0) : nullptr});
    }
  }
  Endpoints(const Endpoints&) = delete;
  Endpoints& operator=(const Endpoints&) = delete;
  ~Endpoints() { stop_threads(); }

  int size() const { return static_cast<int>(endpoints_.size()); }
  p2p::Mailboxes mailboxes(int ranks) const { return {memory_.data(), ranks}; }
  void stop_threads() { std::ranges::for_each(endpoints_, &p2p::Endpoint::stop); }

  /// Runs `body` on a rank's endpoint, under its lock.
  auto with(int rank, auto body) {
    const std::scoped_lock lock(mutexes_[rank]);
    return body(endpoints_[rank]);
  }
  p2p::MessageCounts counts(int rank) {
    return with(rank, [](p2p::Endpoint& endpoint) { return endpoint.counts(); });
  }

  Transfer send(int receiver, p2p::Envelope envelope, Bytes data, p2p::SendMode mode = {}) {
    return with(envelope.source, [&](p2p::Endpoint& endpoint) {
      progress::Owned<> send =
          endpoint.make_send(receiver, envelope, {data.data(), data.size()}, mode, Presence::leaves);
      send->start();
      return Transfer{std::move(data), std::move(send)};
    });
  }

  Transfer receive(int rank, p2p::Envelope pattern, std::size_t room) {
    return with(rank, [&](p2p::Endpoint& endpoint) {
      Bytes data(room);
      progress::Owned<> receive = endpoint.make_receive(pattern, {data.data(), room});
      receive->start();
      return Transfer{std::move(data), std::move(receive)};
    });
  }

  bool is_done(int rank, const Transfer& transfer) {
    return with(rank, [&](p2p::Endpoint&) { return transfer.operation->test(); });
  }

  /// Only this rank polls. Returns the transfer, whose data is cut to what it has received.
  Transfer wait(int rank, Transfer transfer) {
    while (!is_done(rank, transfer)) {
      if (!with(rank, std::mem_fn(&p2p::Endpoint::catch_up))) std::this_thread::yield();
    }
    with(rank, std::mem_fn(&p2p::Endpoint::leave));
    if (transfer.operation->completion.has_message) transfer.data.resize(transfer.operation->completion.bytes);
    return transfer;
  }

  /// All ranks poll until none has anything to do.
  void settle() {
    for (bool has_worked = true; std::exchange(has_worked, false);) {
      for (int rank = 0; rank < size(); ++rank) has_worked |= with(rank, std::mem_fn(&p2p::Endpoint::catch_up));
    }
  }

 private:
  Segment memory_;
  ThreadNode node_;
  std::deque<progress::Mutex> mutexes_;
  std::deque<p2p::Endpoint> endpoints_;
};

}  // namespace tutti::test::messages
