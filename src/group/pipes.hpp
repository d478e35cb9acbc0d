#pragma once

#include <deque>
#include <list>
#include <vector>

#include "group/wire.hpp"

namespace tutti {

/// Messages among the ranks of one node, through a queue of bytes from each to each. A send is done once it is in the
/// queue. A rank reads a queue only while it expects something from there, and sets aside what comes before that. One
/// thread uses it at a time, and none after a transfer was withdrawn.
class Pipes final : public Wire {
 public:
  /// Of zeroed memory that the ranks share. Only the pages of the queues in use are touched.
  static std::size_t bytes_for(int ranks);

  Pipes(std::byte* memory, int rank, int ranks);

  std::string_view name() const override { return "shared memory"; }
  std::shared_ptr<Transfer> start(const Parcel& parcel) override;

 private:
  class Pipe;
  class Message;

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

  /// The message that is coming from one rank.
  struct Inbox {
    Header header{};
    std::size_t header_done = 0;
    std::size_t data_done = 0;
    std::shared_ptr<Message> receive;
    std::vector<std::byte> unexpected_message;
  };

  Pipe pipe(int from, int to) const;
  void advance();
  void push(int receiver);
  void pull(int sender);
  /// Takes the first that matches out of the list, if any.
  std::shared_ptr<Message> claim_receive(int sender, int tag, std::size_t least_bytes);

  std::byte* memory_;
  int rank_;
  int ranks_;
  std::vector<std::deque<std::shared_ptr<Message>>> outboxes_;
  std::vector<Inbox> inboxes_;
  std::list<std::shared_ptr<Message>> receives_;
  std::list<UnexpectedMessage> unexpected_messages_;
};

}  // namespace tutti
