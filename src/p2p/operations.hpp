#pragma once

#include <memory>
#include <optional>

#include "p2p/buffered_sends.hpp"
#include "p2p/keyed_queues.hpp"
#include "p2p/rendezvous/inbound.hpp"
#include "p2p/rendezvous/outbound.hpp"
#include "p2p/send_mode.hpp"
#include "progress/operation.hpp"

namespace tutti::p2p {

class Endpoint;

class Send final : public progress::Operation {
 public:
  explicit Send(Endpoint& endpoint) : endpoint_(endpoint) { is_passive = true; }

  Result cancel() override;
  void abandon() override;
  void dispose() override;
  bool needs_polling() const override { return !is_passive; }
  bool may_receive() const override { return false; }
  bool stays_cancellable() const override;

  bool is_eager() const { return is_eager_; }

  int receiver = 0;  ///< its rank on the node
  Envelope envelope;
  KeptBuffer data;
  SendMode mode = SendMode::standard;
  Presence presence = Presence::leaves;

 private:
  friend class Endpoint;

  void begin() override;
  bool advance() override;
  void forget_carrier();

  Endpoint& endpoint_;
  int steps_left_ = 0;  ///< records to write, replies to get, and a rendezvous to end
  Protocol protocol_ = Protocol::stream;
  bool is_eager_ = false;
  bool awaits_match_ = false;
  bool is_being_cancelled_ = false;
  bool is_detached_ = false;   ///< it has been disposed of while active
  bool is_abandoned_ = false;  ///< its buffer may be gone, so it and all later records to its receiver stay unsent
  std::unique_ptr<std::byte[]> copy_;
  std::optional<BufferedSends::Key> buffered_;  ///< if the copy is that of a buffered send
  progress::Owned<Send> carrier_;               ///< sends the copy of a buffered send that can be cancelled
  Outgoing outgoing_;
};

/// Its envelope may have wildcards.
class Receive final : public progress::Operation, public Keyed<Receive> {
 public:
  explicit Receive(Endpoint& endpoint) : endpoint_(endpoint) { is_passive = true; }

  bool test_as_orphan() override;
  Result cancel() override;
  void abandon() override;
  void dispose() override;
  bool needs_polling() const override { return !is_passive; }

  /// Makes a receive that `Endpoint::close` has returned end as this active operation does.
  void delegate_to(progress::Owned<> other) {
    delegate_ = std::move(other);
    is_passive = false;
  }

  KeptBuffer data;
  std::uint64_t sequence = 0;  ///< its place among the posted receives; 0 unless it is posted

 private:
  friend class Endpoint;

  void begin() override;
  bool advance() override;

  /// Enters the message that it has matched.
  [[gnu::always_inline]] void match(Envelope message, std::size_t bytes) {
    completion.has_message = true;
    completion.source = message.source;
    completion.tag = message.tag;
    completion.bytes = bytes;
    if (bytes <= data.bytes) [[likely]]
      return;
    completion.bytes = data.bytes;
    completion.result = Result::truncated;
  }

  Endpoint& endpoint_;
  int sender_ = 0;
  bool is_orphan_ = false;
  bool is_in_transfer_ = false;  ///< matched, and with data yet to come
  std::size_t sent_bytes_ = 0;
  Incoming incoming_;
  progress::Owned<> delegate_;
};

}  // namespace tutti::p2p
