#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace tutti {

/// The cost of the path from one node to another.
struct Link {
  float latency_seconds = 0;
  float seconds_per_byte = 0;

  double seconds_for(double bytes) const { return latency_seconds + bytes * seconds_per_byte; }
};

/// What it costs some ranks to reach each other.
struct Costs {
  /// The matrix of links grows with the square of the number of nodes.
  static constexpr int most_hosts = 1024;

  int hosts = 0;
  std::shared_ptr<const std::vector<Link>> links;  ///< a row for each sender
  std::vector<int> host_of;                        ///< by rank
  std::vector<float> slowness;                     ///< by rank: its transfer time over the best on its node

  const Link& between(int from_rank, int to_rank) const {
    return (*links)[static_cast<std::size_t>(host_of[from_rank]) * hosts + host_of[to_rank]];
  }

  /// The costs among some of the ranks, numbered anew.
  Costs among(std::span<const int> ranks) const {
    Costs part{hosts, links};
    for (const int rank : ranks) {
      part.host_of.push_back(host_of[rank]);
      part.slowness.push_back(slowness[rank]);
    }
    return part;
  }
};

}  // namespace tutti
