#pragma once

#include <string_view>
#include <vector>

#include "base/settings.hpp"

namespace tutti {

/// A way between nodes that is no schedule among their leaders.
struct Way {
  std::string_view name;
  std::string_view collectives;
  std::string_view summary;
};

inline constexpr Way direct_way{"direct", "those of blocks", "from rank to rank, in pieces"};
inline constexpr Way delegated_way{"leaders", "bcast, allreduce", "the MPI's own collective among the nodes' leaders"};
inline constexpr Way one_pass_way{"one_pass", "reductions",
                                  "all inputs of an element are folded on one rank, in order"};
inline constexpr Way other_ways[] = {direct_way, delegated_way, one_pass_way};

/// Those of the schedules and the other ways, once each.
const std::vector<std::string_view>& way_names();

/// Throws Error unless the schedule that the settings name exists, and their links file can be read.
void check_league_settings(const Settings& settings);

}  // namespace tutti
