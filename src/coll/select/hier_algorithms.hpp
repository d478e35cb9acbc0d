#pragma once

#include <string_view>
#include <vector>

#include "base/settings.hpp"
#include "model/network_selection.hpp"
#include "model/tuning.hpp"

namespace tutti {

/// An algorithm between nodes that is not a schedule among the nodes' leaders.
struct HierAlgorithm {
  std::string_view name;
  std::string_view collectives;
  std::string_view summary;
};

inline constexpr HierAlgorithm direct_algorithm{"direct", "those of blocks", "from rank to rank, in pieces"};
inline constexpr HierAlgorithm delegated_algorithm{"leaders", "barrier, bcast, allreduce",
                                                   "the MPI's own collective among the nodes' leaders"};
inline constexpr HierAlgorithm one_pass_algorithm{"one_pass", "reductions",
                                                  "all inputs of an element are reduced on one rank, in order"};
inline constexpr HierAlgorithm other_algorithms[] = {direct_algorithm, delegated_algorithm, one_pass_algorithm};

// The opt-in algorithms, each enabled by a setting of its own.
inline constexpr HierAlgorithm multicast_algorithm{"multicast", "bcast",
                                                   "one packet for all nodes; needs multicast=on"};
inline constexpr HierAlgorithm in_network_algorithm{"in_network", "allreduce, reduce",
                                                    "through a switch or a server; needs aggregate=…"};
inline constexpr HierAlgorithm opt_in_algorithms[] = {multicast_algorithm, in_network_algorithm};

constexpr bool may_be_delegated(Collective collective) {
  return collective == Collective::barrier || collective == Collective::bcast || collective == Collective::allreduce;
}

/// The algorithms that the setting `schedule` and a tuning file can name, once each.
std::span<const std::string_view> schedule_names();

/// `schedule_names`, followed by the opt-in algorithms.
const std::vector<std::string_view>& hier_algorithm_names();

std::size_t hier_algorithm_index(std::string_view name);

/// The tuned rule for the call. Null if no rule covers it, or if the settings name a schedule.
const TunedRule* rule_for(std::span<const TunedRule> rules, const Settings& settings, const CallShape& call);

/// The preferences for a call: those of the settings and, where they leave a choice, of `rule`, which may be null. The
/// result points to `shape`.
Preferences preferences_under(const Settings& settings, const TunedRule* rule, const Prices& prices,
                              const NetworkShape& shape);

/// The shape of a team's network: the shape in the settings if it has as many nodes as the team, or else the tuning's.
NetworkShape shape_for(const Settings& settings, const Tuning& tuning, const TeamShape& team);

/// Empty unless the network was measured.
std::optional<Prices> prices_of(const Model& model);

/// Throws Error unless the schedule and the shape that the settings name exist, and their links file can be read.
void check_hier_team_settings(const Settings& settings);

}  // namespace tutti
