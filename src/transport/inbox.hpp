#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace tutti {

/// What every multicast packet starts with.
struct PacketHead {
  /// A sequence number of `first_probe + m` marks a probe, which has no data and shows that member m's packets arrive.
  static constexpr std::uint64_t first_probe = std::uint64_t{1} << 63;
  static constexpr int most_members = 64;

  std::uint64_t key;       ///< random; identifies the group
  std::uint64_t sequence;  ///< counts packets across all of the group's broadcasts
};

/// A reorder buffer. It keeps one group's packets within a window of sequence numbers, and ignores all others.
class Inbox {
 public:
  Inbox(std::uint64_t key, std::size_t body_bytes, std::size_t packets)
      : key_(key), body_bytes_(body_bytes), slots_(packets), bodies_(packets * body_bytes) {}

  /// True if the packet was kept: it is in the window and no duplicate.
  bool take(std::span<const std::byte> packet) {
    PacketHead head{};
    if (packet.size() <= sizeof head || packet.size() > sizeof head + body_bytes_) return false;
    std::memcpy(&head, packet.data(), sizeof head);
    if (head.key != key_) return false;
    if (const std::uint64_t member = head.sequence - PacketHead::first_probe; member < PacketHead::most_members)
      heard |= std::uint64_t{1} << member;
    if (head.sequence - first_ >= slots_.size()) return false;
    const std::size_t index = head.sequence % slots_.size();
    if (slots_[index].sequence == head.sequence && slots_[index].bytes > 0) return false;
    slots_[index] = {head.sequence, packet.size() - sizeof head};
    std::memcpy(&bodies_[index * body_bytes_], packet.data() + sizeof head, slots_[index].bytes);
    return true;
  }

  /// The body of a packet, or null unless it has arrived with this length.
  const std::byte* find(std::uint64_t sequence, std::size_t bytes) const {
    const std::size_t index = sequence % slots_.size();
    return slots_[index].sequence == sequence && slots_[index].bytes == bytes ? &bodies_[index * body_bytes_] : nullptr;
  }

  void forget_before(std::uint64_t sequence) { first_ = sequence; }

  std::uint64_t heard = 0;  ///< a bit for each member whose probe has come

 private:
  struct Slot {
    std::uint64_t sequence = 0;
    std::size_t bytes = 0;
  };

  std::uint64_t key_;
  std::size_t body_bytes_;
  std::uint64_t first_ = 0;
  std::vector<Slot> slots_;
  std::vector<std::byte> bodies_;
};

}  // namespace tutti
