#pragma once

#include "p2p/staging_buffers.hpp"

namespace tutti {

/// A message that this rank receives. It must stay where it is until it is done.
struct Incoming {
  std::size_t sent_bytes = 0;
  bool done = true;  ///< as much as fits is in its buffer

 private:
  friend class Inbound;

  Buffer data_;
  SendDescriptor* send_descriptor_ = nullptr;
  DescriptorTable::HelpRequest origin_{};
  std::optional<Reach> reach_;  ///< of its buffer, once that is on show
  bool has_invited_ = false;
  bool has_rung_ = false;
  bool is_pulled_ = false;  ///< straight to its device
};

/// The receiving half of a rendezvous protocol.
class Inbound {
 public:
  Inbound(NodeView& node_view, StagingBuffers& stages) : node_view_(node_view), staging_buffers_(stages) {}

  /// The length of the message that these bytes stand for. Empty unless they are an open request to send for this rank.
  std::optional<std::size_t> length_of(const RequestToSend& bytes);

  /// Whether that rank has a message with this tag on its way here.
  bool may_expect(int sender, int tag);

  /// Starts to receive the message that these bytes stand for. False if they stand for none. A staging copy is
  /// left as it is if the message can come straight from another device.
  bool accept(Incoming& message, const RequestToSend& bytes, const Buffer& data);

  bool is_busy() const { return !active_.empty(); }

  /// Does one step, for an early message if it can. False if there was nothing to do.
  bool work();

  /// Asks senders to go on while this rank does other things.
  void leave();

 private:
  SendDescriptor* open(const RequestToSend& bytes);
  /// Copies one chunk that needs no system call, or ends the message.
  bool drain(Incoming& message);
  /// Has the kernel copy some chunks from a sender that is not staging.
  bool fetch(Incoming& message);
  /// Takes that chunk from the source, and those before it until it has `most_bytes`.
  bool pull(Incoming& message, ChunkScan::Find last, std::size_t most_bytes);
  /// Has the GPU copy all messages that are on others.
  bool pull_from_devices();
  bool start_pull(Incoming& message);
  void invite(Incoming& message);
  void finish(Incoming& message);

  NodeView& node_view_;
  StagingBuffers& staging_buffers_;
  std::vector<Incoming*> active_;
};

}  // namespace tutti
