#pragma once

#include <deque>
#include <optional>

#include "node/courier/district.hpp"

namespace tutti {

/// Memory that the chunks of all of a sender's messages take in turn. With many messages on their way it stays in the
/// cache, where their own stages would not.
class Belt {
 public:
  static constexpr std::size_t bytes = 2 * mib;

  explicit Belt(District& district) : district_(district) {}

  /// Whether the next place for a chunk of that consignment is free.
  bool has_room(const Consignment& consignment);

  /// A place for that chunk until it has been drained. Empty if there is no room or no memory.
  std::optional<std::uint16_t> take(const Consignment& consignment, int index);

 private:
  struct Lease {
    const Consignment* consignment;
    std::uint64_t serial;
    int index;
    std::uint64_t start;  ///< counts bytes without wrapping

    bool has_ended() const;
  };

  District& district_;
  std::deque<Lease> leases_;
  std::uint64_t head_ = 0;
};

}  // namespace tutti
