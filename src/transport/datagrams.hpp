#pragma once

#include <cstddef>
#include <span>

namespace tutti {

/// One member's socket in a multicast group. Packets may be lost, duplicated or late, or come from outside the job. No
/// call waits.
class Datagrams {
 public:
  virtual ~Datagrams() = default;

  /// The size of the longest packet that is not fragmented.
  virtual std::size_t packet_bytes() const = 0;
  /// The size of the receive buffer.
  virtual std::size_t buffer_bytes() const = 0;

  /// Sends one packet to all others. False if the link has no room for it yet.
  virtual bool send(std::span<const std::byte> head, std::span<const std::byte> body) = 0;

  /// The next packet, valid until the next call. Its `data()` is null if there is none.
  virtual std::span<const std::byte> receive() = 0;
};

}  // namespace tutti
