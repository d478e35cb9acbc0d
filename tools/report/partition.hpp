// The placement of ranks on hosts, by the traffic between them.
#pragma once

#include "profile/profile.hpp"

namespace tutti::tools {

/// Each host keeps its number of ranks.
struct RankPlacement {
  std::vector<std::string> hosts;
  std::vector<int> host_of;  ///< by rank
  double bytes_between_hosts = 0;

  /// A line with the host of each rank.
  std::string to_host_file() const;
};

RankPlacement actual_placement(const profile::Profile& profile);

/// One with as little traffic between hosts as a local search finds, and never more than the actual one.
RankPlacement advised_placement(const profile::Profile& profile);

}  // namespace tutti::tools
