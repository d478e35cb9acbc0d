#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>

#include "base/arithmetic.hpp"
#include "coll/fingerprint.hpp"

namespace tutti {

/// Announces a rank's **send copy** for one call: the copy of its input that peers read. A short copy is in the header.
struct alignas(line_bytes) CallHeader {
  /// A long send copy may be announced before it is complete, and then grows by pieces of this size.
  static constexpr std::size_t piece_bytes = 16 * kib;
  static constexpr std::uint32_t all_pieces = UINT32_MAX;

  /// An entry of the directory at the start of a send copy that has a block for each rank.
  struct Item {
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
  std::atomic<std::uint32_t> pieces;  ///< of the send copy that have been written
  std::uint32_t items;                ///< in the directory; 0 if all ranks read the same block
  Head head;
  /// The send copy if it fits, and else its offset in the owner's heap. An odd number of cache lines per call header
  /// spreads the headers over the cache's sets.
  std::array<std::byte, 9 * line_bytes - 32> data;

  bool holds_send_copy() const { return head.bytes <= data.size(); }

  std::uint64_t send_copy_offset() const {
    std::uint64_t offset = 0;
    std::memcpy(&offset, data.data(), sizeof offset);
    return offset;
  }

  /// Copies another header, whose send copy must be complete.
  void copy_from(const CallHeader& other) {
    items = other.items;
    head = other.head;
    data = other.data;
    pieces.store(all_pieces, std::memory_order_relaxed);
    call.store(other.call.load(std::memory_order_relaxed), std::memory_order_release);
  }
};

static_assert(sizeof(CallHeader) == 9 * line_bytes);

/// One reader's block in a send copy.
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
