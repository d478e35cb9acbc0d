#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <tuple>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/per_thread.hpp"

namespace tutti {

/// A thread's working memory for collectives that span nodes. All its communicators share it, since it is in one call
/// at a time. Half is for the pipeline, and half for a call that is built on others.
class Scratch {
 public:
  enum class Half : bool { pipeline, outer };

  /// Hands out the start of a half, piece by piece. What an earlier one has handed out of it is gone.
  Scratch(Half half, std::size_t bytes) {
    Block& block = blocks()[static_cast<int>(half)];
    if (bytes > block.bytes) {
      block = {};
      block = {std::make_unique_for_overwrite<std::byte[]>(bytes + padding_bytes), bytes};
    }
    next_ = block.data.get();
  }

  /// It starts on a line, for which there is room in up to 63 pieces.
  std::byte* take(std::size_t bytes) {
    std::byte* piece = next_ + -reinterpret_cast<std::uintptr_t>(next_) % line_bytes;
    next_ = piece + bytes;
    return piece;
  }

  /// What a half may ask for under this cap.
  static constexpr std::size_t budget_for(std::size_t cap_bytes) { return cap_bytes / 2 - padding_bytes; }

  /// Leaves this thread's memory for good to transfers that could not be withdrawn.
  static void forsake() {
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
