#pragma once

#include <array>
#include <optional>

#include "p2p/rendezvous/node_view.hpp"

namespace tutti {

/// A circular buffer in which a sender stages the chunks of all its messages. With many messages in flight it stays in
/// the cache, where their own staging buffers would not.
class CopyRing {
 public:
  static constexpr std::size_t bytes = 2 * mib;

  explicit CopyRing(NodeView& node_view) : node_view_(node_view) {}

  /// True if the ring is full and a reader may yet free space. False from `give_up` until there is room again.
  bool is_worth_awaiting(const SendDescriptor& send_descriptor) { return !has_room(send_descriptor) && !is_stuck_; }
  void give_up() { is_stuck_ = true; }

  /// Allocates a place (see `Chunk::Value`) for chunk `index`, until the chunk has been drained. Empty if there is no
  /// room or no memory.
  std::optional<std::uint16_t> take(const SendDescriptor& send_descriptor, int index);

 private:
  struct Allocation {
    const SendDescriptor* send_descriptor;
    std::uint64_t serial;
    int index;
    std::uint64_t start;  ///< counts bytes without wrapping

    bool has_ended() const;
  };

  bool has_room(const SendDescriptor& send_descriptor);

  NodeView& node_view_;
  std::array<Allocation, bytes / Chunk::copy_ring_unit_bytes> allocations_{};
  std::uint64_t oldest_allocation_ = 0;
  std::uint64_t next_allocation_ = 0;
  bool is_stuck_ = false;
  std::uint64_t head_ = 0;
};

}  // namespace tutti
