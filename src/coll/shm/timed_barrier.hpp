#pragma once

#include <chrono>

#include "coll/shm/channel.hpp"

namespace tutti {

/// A barrier that any rank may cancel when it has waited too long, with the same outcome on all ranks. It also fails if
/// the ranks give different `purpose`s, or if some never come. Every rank writes to one word, so it is for rare use.
class TimedBarrier {
 public:
  static constexpr unsigned most_purposes = 512;

  /// To be called between the channel's calls. If it is passed, that counts as a call.
  bool pass(Channel& channel, unsigned purpose, Waiter waiter, std::chrono::nanoseconds patience);

 private:
  std::uint64_t call_ = 0;
  std::uint64_t attempts_ = 0;  ///< before that call
};

}  // namespace tutti
