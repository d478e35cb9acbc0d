#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <tuple>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/per_thread.hpp"

namespace tutti {

/// A thread's working memory for collectives that span nodes. All the thread's communicators share it, since a thread
/// is in one call at a time. Half is for the pipeline, and half for a call that is built on other calls.
class Scratch {
 public:
  enum class Half : bool { pipeline, outer };

  /// A bump allocator over the first `bytes` of a half. What earlier objects took from that half becomes invalid.
  Scratch(Half half, std::size_t bytes) {
    Block& block = blocks()[static_cast<int>(half)];
    if (bytes > block.bytes) {
      block = {};
      block = {std::make_unique_for_overwrite<std::byte[]>(bytes + padding_bytes), bytes};
    }
    next_ = block.data.get();
  }

  /// The memory starts on a cache line. The padding is enough for 63 calls.
  std::byte* take(std::size_t bytes) {
    std::byte* piece = next_ + -reinterpret_cast<std::uintptr_t>(next_) % line_bytes;
    next_ = piece + bytes;
    return piece;
  }

  /// The most that a half may ask for, if both together may take `cap_bytes`.
  static constexpr std::size_t budget_for(std::size_t cap_bytes) { return cap_bytes / 2 - padding_bytes; }

  /// Leaks this thread's scratch memory, for transfers that could not be cancelled and may still access it.
  static void leak() {
    for (Block& block : blocks()) std::ignore = std::exchange(block, {}).data.release();
  }

  static std::size_t held_bytes() {
    const auto size_of = [](const Block& block) { return block.data ? block.bytes + padding_bytes : 0; };
    return size_of(blocks()[0]) + size_of(blocks()[1]);
  }

 private:
  static constexpr std::size_t padding_bytes = 64 * line_bytes;

  struct Block {
    std::unique_ptr<std::byte[]> data;
    std::size_t bytes = 0;
  };

  static std::array<Block, 2>& blocks() { return per_thread<std::array<Block, 2>>(); }

  std::byte* next_;
};

}  // namespace tutti
