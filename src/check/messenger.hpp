#pragma once

#include "transport/slots.hpp"
#include "transport/transport.hpp"

namespace tutti::check {

/// Messages of any length between the ranks of a job. One thread uses it at a time.
class Messenger {
 public:
  struct Message {
    int peer;
    std::vector<std::byte> bytes;
  };

  /// Nothing else may use `transport`, which must have `probe` and synchronous sends.
  explicit Messenger(Transport& transport) : transport_(transport) {}

  // Neither waits.
  void send(Message message);
  std::optional<Message> receive();

  /// Receives until no message is in flight anywhere, so that the transport can be closed. Collective over the job.
  std::vector<Message> drain(int rank, int size);

 private:
  struct Pending {
    Message message;
    bool is_send;
  };

  Transport& transport_;
  Slots<Pending> pending_;  ///< by transfer id
  int sends_ = 0;
  int receives_ = 0;
  int barrier_transfers_ = 0;
  std::deque<Message> arrived_;
};

}  // namespace tutti::check
