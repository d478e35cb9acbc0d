#pragma once

#include <array>
#include <optional>

#include "p2p/node_view.hpp"

namespace tutti {

/// Memory that the chunks of all of a sender's messages take in turn. With many messages on their way it stays in the
/// cache, where their own stages would not.
class CopyRing {
 public:
  static constexpr std::size_t bytes = 2 * mib;

  explicit CopyRing(NodeView& node_view) : node_view_(node_view) {}

  /// Whether there is no room now, but is hope of some. `give_up` ends that until the oldest chunk has been drained.
  bool is_worth_awaiting(const SendDescriptor& send_descriptor) { return !has_room(send_descriptor) && !is_stuck_; }
  void give_up() { is_stuck_ = true; }

  /// A place for that chunk until it has been drained. Empty if there is no room or no memory.
  std::optional<std::uint16_t> take(const SendDescriptor& send_descriptor, int index);

 private:
  struct Lease {
    const SendDescriptor* send_descriptor;
    std::uint64_t serial;
    int index;
    std::uint64_t start;  ///< counts bytes without wrapping

    bool has_ended() const;
  };

  bool has_room(const SendDescriptor& send_descriptor);

  NodeView& node_view_;
  std::array<Lease, bytes / Chunk::copy_ring_unit_bytes> leases_{};
  std::uint64_t oldest_lease_ = 0;
  std::uint64_t next_lease_ = 0;
  bool is_stuck_ = false;
  std::uint64_t head_ = 0;
};

}  // namespace tutti
