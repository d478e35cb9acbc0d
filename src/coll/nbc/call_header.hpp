#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "base/arithmetic.hpp"
#include "coll/fingerprint.hpp"

namespace tutti {

/// Announces what a rank has posted in one call: its **send copy**, which follows here if it is short.
struct alignas(line_bytes) CallHeader {
  /// A long send copy may be announced before it is complete, and then grows by pieces of this size.
  static constexpr std::size_t piece_bytes = 16 * kib;
  static constexpr std::uint32_t all_pieces = UINT32_MAX;

  /// Of a send copy with blocks for several readers, which starts with a list of these.
  struct Item {
    std::int32_t reader;
    std::int32_t key;
    std::uint64_t start;
    std::uint64_t bytes;
  };

  struct Head {
    std::uint64_t bytes : 64 - Fingerprint::bits;
    std::uint64_t fingerprint : Fingerprint::bits;
    std::uint64_t put_targets : 48;  ///< their offset in the owner's heap
    std::uint64_t put_target_count : 16;
  };

  std::atomic<std::uint64_t> call;    ///< counts from 1
  std::atomic<std::uint32_t> pieces;  ///< that are there
  std::uint32_t items;                ///< 0 if all read the same
  Head head;
  /// The send copy if it fits, and else its offset in the owner's heap. An odd number of lines spreads the call headers
  /// over the cache's sets.
  std::array<std::byte, 9 * line_bytes - 32> data;

  bool holds_send_copy() const { return head.bytes <= data.size(); }

  /// Becomes a copy of one that is complete.
  void take_after(const CallHeader& other) {
    items = other.items;
    head = other.head;
    data = other.data;
    pieces.store(all_pieces, std::memory_order_relaxed);
    call.store(other.call.load(std::memory_order_relaxed), std::memory_order_release);
  }
};

static_assert(sizeof(CallHeader) == 9 * line_bytes);

/// What a send copy has for one reader.
struct PostedBlock {
  const std::byte* data = nullptr;
  std::size_t bytes = 0;
  const CallHeader* header = nullptr;  ///< null if the block is known to be complete
  std::size_t start = 0;               ///< in the send copy

  std::size_t bytes_there() const {
    const std::uint32_t pieces =
        header != nullptr ? header->pieces.load(std::memory_order_acquire) : CallHeader::all_pieces;
    return std::clamp(pieces * CallHeader::piece_bytes, start, start + bytes) - start;
  }
};

}  // namespace tutti
