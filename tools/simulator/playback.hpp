#pragma once

#include <functional>

#include "base/arithmetic.hpp"
#include "schedule/schedule.hpp"
#include "simulator/flows.hpp"

namespace tutti::tools {

/// What every node is taken to be like.
struct NodeCosts {
  static constexpr double latency_seconds = 0.2e-6;
  static constexpr double bytes_per_second = 1e10;  ///< of a core's copying and reducing
  /// A longer message waits for its receive, which takes a round trip.
  static constexpr double eager_bytes = 64 * kib;
  static constexpr double header_bytes = 64;

  double overhead_seconds;  ///< of a message, at each end
};

/// The schedules of some parties. Each runs one for every segment, `lanes` at a time.
struct Pattern {
  std::function<Schedule(int party, int segment)> generate;
  int parties = 0;
  double cell_bytes = 0;
  int segments = 1;
  int lanes = 1;
  int parties_per_node = 1;
  double bundle = 1;  ///< the real messages for which each of these stands
  int cpus = 1;       ///< among which a party shares those
  bool is_in_step = false;
  bool waits_for_peer = false;  ///< even with short messages
};

/// Runs every step, and returns the seconds until the last party ends. Throws Error if a party never ends.
double play_back(const Pattern& pattern, const NodeCosts& costs, Flows& flows);

}  // namespace tutti::tools
