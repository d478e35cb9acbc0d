#pragma once

#include <cstddef>
#include <span>

namespace tutti {

/// One member's end of a multicast group. Packets may be lost, come twice, come late, or be anybody's. Nothing waits.
class Datagrams {
 public:
  virtual ~Datagrams() = default;

  /// The longest packet that travels in one piece.
  virtual std::size_t packet_bytes() const = 0;
  /// Of the packets that are kept while nobody reads them.
  virtual std::size_t buffer_bytes() const = 0;

  /// Sends one packet to all others. False if the link has no room for it yet.
  virtual bool send(std::span<const std::byte> head, std::span<const std::byte> body) = 0;

  /// The next packet, which lasts until the next call. Its `data()` is null if there is none.
  virtual std::span<const std::byte> receive() = 0;
};

}  // namespace tutti
