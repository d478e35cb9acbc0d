#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "kernels/reduce.hpp"

// The frames that `tutti aggregate` and its members exchange over TCP. docs/slow-links.md describes the protocol.

namespace tutti::aggregation {

static_assert(std::endian::native == std::endian::little);

using Bytes = std::span<const std::byte>;
using Digest = std::array<std::byte, 32>;

enum class Kind : std::uint8_t { challenge, hello, welcome, refusal, part, result, revoked, alive };

struct Head {
  static constexpr std::uint32_t version_1 = 0x31747554;
  static constexpr std::uint8_t ends_call = 1;
  static constexpr std::uint8_t wants_no_result = 2;

  std::uint32_t magic = version_1;
  Kind kind = Kind::alive;
  // Only a `part` frame, one member's operand, uses these.
  Operator op = Operator::sum;
  Element element = Element::u8;
  std::uint8_t flags = 0;
  std::uint32_t bytes = 0;  ///< of the body
};

struct Hello {
  Digest nonce{};
  std::uint64_t ticket = 0;   ///< 0 asks for a context
  std::uint32_t members = 0;  ///< 0 only tests the secret
  std::uint32_t member = 0;
  double busyness = 0;
  Digest proof{};
};

struct Welcome {
  std::uint64_t ticket = 0;  ///< 0 if the server has no free context
  std::uint32_t piece_bytes = 0;
  std::uint32_t pieces = 0;
  Digest proof{};
};

inline constexpr std::size_t most_greeting_bytes = 256;
inline constexpr std::size_t most_piece_bytes = 1 << 20;
inline constexpr std::uint32_t most_pieces = 16;

template <class Value>
Bytes bytes_of(const Value& value) {
  return std::as_bytes(std::span(&value, 1));
}

struct Frame {
  Head head;
  Bytes body;

  /// The body as a Value. Throws Error unless the frame has this kind and that size.
  template <class Value>
  Value as(Kind kind) const {
    Value value;
    if (head.kind != kind || body.size() != sizeof value) throw Error("a frame is out of place");
    std::memcpy(static_cast<void*>(&value), body.data(), sizeof value);
    return value;
  }
};

/// A FIFO of bytes.
class Stream {
 public:
  Bytes bytes() const { return Bytes(bytes_).subspan(start_); }
  void drop(std::size_t count) { start_ += count; }

  void add(Bytes more) {
    if (2 * start_ >= bytes_.size()) bytes_.erase(bytes_.begin(), bytes_.begin() + std::exchange(start_, 0));
    bytes_.insert(bytes_.end(), more.begin(), more.end());
  }

  void add(Head head, Bytes body = {}) {
    head.bytes = static_cast<std::uint32_t>(body.size());
    add(bytes_of(head));
    add(body);
  }

  /// Removes the next frame, if it is complete. It is valid until the next `add`. Throws Error as soon as its head is
  /// invalid.
  std::optional<Frame> take_frame(std::size_t most_bytes) {
    Head head;
    const Bytes all = bytes();
    const std::size_t known = std::min(all.size(), sizeof head.magic);
    if (known > 0 && std::memcmp(all.data(), &head.magic, known) != 0)
      throw Error("the other side speaks another protocol");
    if (all.size() < sizeof head) return std::nullopt;
    std::memcpy(static_cast<void*>(&head), all.data(), sizeof head);
    if (head.kind > Kind::alive || static_cast<std::size_t>(head.op) >= operator_count ||
        static_cast<std::size_t>(head.element) >= element_count)
      throw Error("a frame is malformed");
    if (head.bytes > most_bytes) throw Error("a frame of " + std::to_string(head.bytes) + " bytes is too long");
    if (all.size() < sizeof head + head.bytes) return std::nullopt;
    drop(sizeof head + head.bytes);
    return Frame{head, all.subspan(sizeof head, head.bytes)};
  }

 private:
  std::vector<std::byte> bytes_;
  std::size_t start_ = 0;
};

}  // namespace tutti::aggregation
