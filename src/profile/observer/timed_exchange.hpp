#pragma once

#include <chrono>
#include <span>

#include "native/native.hpp"

namespace tutti::mpi {

/// Exchanges among some ranks of the job, in the midst of the program's calls. An error in the program can leave a rank
/// out of step, so they travel on the profiler's own communicator, where they cannot meet its data, and have a
/// deadline.
class TimedExchange {
 public:
  struct Missed {};

  /// `members` are ranks of `world`, of which this is number `place`. All give the same `name`.
  TimedExchange(CommHandle world, std::span<const int> members, int place, std::uint64_t name,
                std::chrono::nanoseconds patience);

  /// Replaces each value by its maximum over the members. Throws Missed if one does not take part in time.
  void maximize(std::span<std::int64_t> values) const;

 private:
  /// `message` is lost if it throws.
  void transfer(bool sends, int place, std::vector<std::int64_t>& message) const;

  CommHandle world_;
  std::span<const int> members_;
  int place_;
  int tag_;
  std::chrono::steady_clock::time_point deadline_;
};

}  // namespace tutti::mpi
