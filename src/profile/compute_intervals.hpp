#pragma once

#include <algorithm>
#include <array>
#include <atomic>

#include "base/arithmetic.hpp"
#include "profile/clock.hpp"

namespace tutti::profile {

/// A rank's last few intervals outside MPI, in memory that its node shares. A peer that has waited long for a message
/// reads them to learn how much of the wait this rank spent outside MPI. An interval that is read while it is replaced
/// spoils one such answer.
class alignas(2 * line_bytes) ComputeIntervals {
 public:
  /// Only the rank itself calls this, as it enters MPI again.
  void add(Ticks from, Ticks to) {
    Interval& interval = intervals_[next_++ % intervals_.size()];
    interval.from.store(from, std::memory_order_relaxed);
    interval.to.store(to, std::memory_order_relaxed);
  }

  /// How much of a call from `entry` to `exit` overlaps the intervals that ended during it. An interval that ended
  /// later has not held the call up.
  Ticks during(Ticks entry, Ticks exit) const {
    Ticks time = 0;
    for (const Interval& interval : intervals_) {
      const Ticks to = interval.to.load(std::memory_order_relaxed);
      if (to <= exit) time += std::max<Ticks>(to - std::max(interval.from.load(std::memory_order_relaxed), entry), 0);
    }
    return std::min(time, exit - entry);
  }

 private:
  struct Interval {
    std::atomic<Ticks> from;
    std::atomic<Ticks> to;
  };

  std::array<Interval, 7> intervals_;
  std::size_t next_;
};

}  // namespace tutti::profile
