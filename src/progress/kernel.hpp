#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "progress/doorbell.hpp"

namespace tutti::progress {

/// What the lock and the doorbell need of Linux. The futexes work between processes.
struct Kernel {
  using Word = std::atomic<std::uint32_t>;

  static bool can_fence_all_threads();
  /// Acts as a full fence on every running thread of the process. False if the kernel has refused.
  static bool fence_all_threads();
  /// Yields until then.
  static void await_zero(const Word& word);

  /// Returns at once unless the word has this value. It may return early.
  static void sleep_while(Word& word, std::uint32_t value);
  static void sleep_while(Word& word, std::uint32_t value, std::chrono::nanoseconds longest);
  static void wake(Word& word);
};

using Doorbell = BasicDoorbell<Kernel>;

}  // namespace tutti::progress
