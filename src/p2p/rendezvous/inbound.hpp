#pragma once

#include "p2p/rendezvous/staging_buffers.hpp"

namespace tutti {

/// A message that this rank receives. It must stay where it is until it is done.
struct Incoming {
  std::size_t sent_bytes = 0;
  bool done = true;  ///< as much of the message as fits is in the buffer

 private:
  friend class Inbound;

  Buffer data_;
  SendDescriptor* send_descriptor_ = nullptr;
  DescriptorTable::HelpRequest origin_{};
  std::optional<Reach> reach_;  ///< of the buffer, once it is published to the sender
  bool has_requested_delivery_ = false;
  bool wants_staging_ = false;
  bool is_pulled_ = false;  ///< is being copied straight from the sender's GPU
};

/// The receiving half of the rendezvous protocol.
class Inbound {
 public:
  Inbound(NodeView& node_view, StagingBuffers& staging_buffers)
      : node_view_(node_view), staging_buffers_(staging_buffers) {}

  /// Starts to receive the message in one of the sender's slots. For a GPU buffer, the staging buffer in host memory is
  /// bypassed if the message can come straight from another GPU.
  void accept(Incoming& message, int sender, std::uint32_t slot, const Buffer& data);

  /// If not, a message from a GPU is staged by its sender.
  bool may_use_gpus = true;

  bool is_busy() const { return !active_.empty(); }

  /// Does one step of work, preferring the oldest messages. False if there was nothing to do. `is_exchange` says that
  /// this rank's own messages are being fetched by CMA.
  bool work(bool is_exchange);

  /// Asks the senders to deliver the remaining chunks, since this rank will stop making progress for a while.
  void leave();

 private:
  /// Copies one chunk that needs no system call, or ends the message.
  bool drain(Incoming& message);
  /// Copies some chunks by CMA from a sender that is not staging.
  bool fetch(Incoming& message, std::size_t most_bytes);
  /// Copies chunk `last` from the sender's buffer, with the chunks before it up to `most_bytes` in all.
  bool pull(Incoming& message, ChunkScan::Find last, std::size_t most_bytes);
  /// Has this rank's GPU copy all messages whose source is on a GPU.
  bool pull_from_devices();
  bool start_pull(Incoming& message);
  void request_delivery(Incoming& message);
  void finish(Incoming& message);

  NodeView& node_view_;
  StagingBuffers& staging_buffers_;
  std::vector<Incoming*> active_;
};

}  // namespace tutti
