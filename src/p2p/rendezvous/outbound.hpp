#pragma once

#include <chrono>

#include "kernels/copier.hpp"
#include "p2p/rendezvous/copy_ring.hpp"
#include "p2p/rendezvous/staging_buffers.hpp"

namespace tutti {

/// A message that this rank sends. It must stay where it is until it is done.
struct Outgoing {
  std::uint32_t slot = 0;  ///< of its descriptor, which the request to send names
  bool done = true;        ///< the program may reuse the buffer

 private:
  friend class Outbound;

  Buffer data_;
  SendDescriptor* send_descriptor_ = nullptr;
  // Copies of fields of the send descriptor, whose cache line the receiver is polling.
  Reach reach_ = Reach::none;
  std::size_t chunk_bytes_ = 0;
  std::byte* staging_data_ = nullptr;

  bool awaits_export_ = false;
  int next_reused_ = 0;  ///< the first chunk whose place in the staging buffer has not been reused
  int seen_arrived_ = 0;
  std::chrono::steady_clock::time_point deadline_;
};

/// For how long the sender of a message keeps making progress on it.
enum class Presence : std::uint8_t {
  stays,      ///< until the message is done
  exchanges,  ///< the same, and it has messages to receive meanwhile
  leaves,     ///< it returns to the program, and may never call again
};

/// The sending half of the rendezvous protocol.
///
/// The sender of a message of middling length does not depend on its receiver: if that takes no chunk for a while, the
/// rest is staged. Nor does the receiver depend on a sender that leaves: the message is staged whole unless the
/// receiver can access the sender's buffer. A longer message is staged through a window, and needs both sides.
class Outbound {
 public:
  static constexpr std::size_t window_bytes = 2 * mib;
  static constexpr std::size_t most_bytes = 64 * mib;

  static constexpr bool ends_alone(std::size_t bytes) { return bytes <= window_bytes; }

  struct Options {
    std::string_view stores;  ///< the setting
    bool oversubscribed;
    bool lines_migrate;
    bool has_fast_string_copies;
  };

  Outbound(NodeView& node_view, StagingBuffers& staging_buffers, const Options& options);

  /// Fills in a send descriptor, whose slot the caller then announces. False if the caller has
  /// to send the message itself. A GPU buffer is copied to host memory only if that is needed, and is packed only
  /// in `stage`, so that the sends which are pending by then share a launch.
  bool describe(Outgoing& message, int receiver, const Buffer& data, Presence presence);

  /// To be called once the request to send is on its way, with the same `presence` and before any other call.
  void dispatch(Outgoing& message, Presence presence);

  /// Takes back a message that its receiver will never accept.
  void withdraw(Outgoing& message);

  /// If not, the program is away, and a message on a GPU waits for its receiver for any time.
  bool may_be_awaited = true;

  bool is_busy() const { return !active_.empty(); }

  /// Whether the oldest message is left for its receiver to fetch by CMA.
  bool awaits_kernel() const { return is_busy() && is_left_to_kernel(*active_.front()); }

  // Each of these does one step of work, or returns false.

  /// Stages a chunk that its receiver is about to need, or has not fetched in time. Also completes messages. Where one
  /// CMA copy beats two copies, a long message is left for its receiver to fetch unless this rank `is_idle`.
  bool stage(bool is_idle);
  /// Delivers a chunk from the sender's buffer to a receiver that has asked for that; by CMA only if this rank
  /// `is_idle`.
  bool push(bool is_idle);
  /// `push` for a chunk that is already staged, which only spares the receiver work.
  bool deliver_staged();

 private:
  static std::size_t warm_bytes_of(const Outgoing& message);
  bool is_left_to_kernel(const Outgoing& message) const;
  bool needs_sender(const Outgoing& message) const;
  bool single_copy_pays(std::size_t bytes);
  bool kernel_pays(std::size_t bytes, Presence presence) const;
  bool suits_copy_ring(const Outgoing& message) const;
  bool export_devices();
  bool should_stage(Outgoing& message, const ChunkScan& scan);
  std::uint16_t place_for(Outgoing& message, int index);
  bool stage_chunk(Outgoing& message, ChunkScan::Find chunk);
  bool is_place_free(const Outgoing& message, int index) const;
  void finish(Outgoing& message);

  NodeView& node_view_;
  StagingBuffers& staging_buffers_;
  CopyRing copy_ring_;
  Copier copier_;
  unsigned single_copies_ = 0;
  bool may_await_export_ = false;  ///< any message
  bool oversubscribed_;
  bool avoids_cached_lines_;      ///< stage in lines that have left the reader's cache, which also beats CMA
  std::size_t most_eager_bytes_;  ///< a message up to this size is never left to the kernel
  std::size_t warm_bytes_ = 0;    ///< the sum of `warm_bytes_of` over the active messages
  std::uint64_t last_serial_ = 0;
  std::vector<Outgoing*> active_;
};

}  // namespace tutti
