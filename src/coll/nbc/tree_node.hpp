#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>

#include "base/arithmetic.hpp"

namespace tutti {

/// A node of a wide nonblocking engine's combining tree, which stands for a range of ranks. The last of them to start a
/// call writes to it, so there is one writer at a time. It starts as zeros.
struct alignas(line_bytes) TreeNode {
  static constexpr int fan_in = 8;
  static constexpr std::size_t most_bytes = kib;

  /// The reduced inputs of the range's ranks in one call. A later call may replace it while it is read, and the reader
  /// then reduces them itself.
  class alignas(line_bytes) Partial {
   public:
    /// `key` is not 0, and `data` has room for whole words.
    void write(std::uint64_t key, const std::byte* data, std::size_t bytes) {
      clear();
      for (std::size_t at = 0; at < bytes; at += sizeof(std::uint64_t)) {
        std::uint64_t word = 0;
        std::memcpy(&word, data + at, sizeof word);
        words_[at / sizeof word].store(word, std::memory_order_release);
      }
      key_.store(key, std::memory_order_release);
    }
    void clear() { key_.store(0, std::memory_order_relaxed); }

    /// False unless it has held `key` throughout.
    bool read(std::uint64_t key, std::byte* data, std::size_t bytes) const {
      if (key_.load(std::memory_order_acquire) != key) return false;
      for (std::size_t at = 0; at < bytes; at += sizeof(std::uint64_t)) {
        const std::uint64_t word = words_[at / sizeof word].load(std::memory_order_acquire);
        std::memcpy(data + at, &word, sizeof word);
      }
      return key_.load(std::memory_order_relaxed) == key;
    }

   private:
    std::atomic<std::uint64_t> key_;
    std::array<std::atomic<std::uint64_t>, most_bytes / sizeof(std::uint64_t)> words_;
  };

  Partial& partial(std::uint64_t call) { return partials[call % partials.size()]; }

  std::atomic<std::uint64_t> started;  ///< the latest call that all its ranks have started
  std::atomic<std::uint64_t> claimed;  ///< the latest call for which it has a writer
  std::array<Partial, 4> partials;
};

}  // namespace tutti
