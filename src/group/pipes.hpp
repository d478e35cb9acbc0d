#pragma once

#include <deque>
#include <list>

#include "transport/transport.hpp"

namespace tutti {

/// A transport among the ranks of one node, with a **pipe**, a ring buffer in shared memory, for each ordered pair of
/// ranks. A send completes once it is in the pipe. A rank reads a pipe only while it has a receive that the sender
/// could match, and queues what comes first as unexpected. Cancelling a half-copied message closes its pipe for good.
class Pipes final : public Transport {
 public:
  /// The size of the zeroed memory that the ranks must share. Only the pages of pipes in use are touched.
  static std::size_t bytes_for(int ranks);

  Pipes(std::byte* memory, int rank, int ranks);

  void send(const Transfer& transfer) override { outboxes_[transfer.peer].sends.push_back(transfer); }
  void receive(const Transfer& transfer) override;
  void poll(FunctionRef<void(const Completion&)> completed) override;
  void cancel(FunctionRef<bool(int id)> is_selected) override;

 private:
  class Pipe;

  struct Header {
    std::int64_t tag;
    std::uint64_t bytes;
  };

  /// A message that came before its receive.
  struct UnexpectedMessage {
    int sender;
    int tag;
    std::vector<std::byte> data;
  };

  /// How many bytes of the current message have gone through one end of a pipe.
  struct Cursor {
    std::size_t header_done = 0;
    std::size_t data_done = 0;
    bool is_closed = false;
  };

  struct Outbox : Cursor {
    std::deque<Transfer> sends;
  };

  struct Inbox : Cursor {
    Header header{};
    std::optional<Transfer> receive;
    std::vector<std::byte> unexpected;  ///< takes the data if there is no `receive`
  };

  Pipe pipe(int from, int to) const;
  void push(int receiver);
  void pull(int sender);
  /// Removes and returns the first posted receive that matches, unless it is shorter than `least_bytes`.
  std::optional<Transfer> match_receive(int sender, int tag, std::size_t least_bytes);
  void deliver(const UnexpectedMessage& message, const Transfer& receive);
  void complete(const Transfer& transfer, int peer, std::size_t bytes);

  std::byte* memory_;
  int rank_;
  int ranks_;
  std::vector<Outbox> outboxes_;
  std::vector<Inbox> inboxes_;
  std::list<Transfer> receives_;
  std::list<UnexpectedMessage> unexpected_;
  std::vector<std::pair<Completion, std::string>> completions_;  ///< not yet reported, each with its failure's text
};

}  // namespace tutti
