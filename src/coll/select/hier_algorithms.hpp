#pragma once

#include <string_view>
#include <vector>

#include "base/settings.hpp"
#include "model/network_selection.hpp"
#include "model/tuning.hpp"

namespace tutti {

/// A way between nodes that is no schedule among their leaders.
struct HierAlgorithm {
  std::string_view name;
  std::string_view collectives;
  std::string_view summary;
};

inline constexpr HierAlgorithm direct_algorithm{"direct", "those of blocks", "from rank to rank, in pieces"};
inline constexpr HierAlgorithm delegated_algorithm{"leaders", "barrier, bcast, allreduce",
                                                   "the MPI's own collective among the nodes' leaders"};
inline constexpr HierAlgorithm one_pass_algorithm{"one_pass", "reductions",
                                                  "all inputs of an element are folded on one rank, in order"};
inline constexpr HierAlgorithm other_algorithms[] = {direct_algorithm, delegated_algorithm, one_pass_algorithm};

// These have settings of their own.
inline constexpr HierAlgorithm multicast_algorithm{"multicast", "bcast",
                                                   "one packet for all nodes; needs multicast=on"};
inline constexpr HierAlgorithm in_network_algorithm{"in_network", "allreduce, reduce",
                                                    "through a switch or a server; needs aggregate=…"};
inline constexpr HierAlgorithm opt_in_algorithms[] = {multicast_algorithm, in_network_algorithm};

constexpr bool may_be_delegated(Collective collective) {
  return collective == Collective::barrier || collective == Collective::bcast || collective == Collective::allreduce;
}

/// Those that `schedule` and a tuning file can name, once each.
std::span<const std::string_view> schedule_names();

/// Those, and then the opt-in ways.
const std::vector<std::string_view>& hier_algorithm_names();

std::size_t hier_algorithm_index(std::string_view name);

/// Null if none covers the call, or if the settings name a schedule.
const TunedRule* rule_for(std::span<const TunedRule> rules, const Settings& settings, const CallShape& call);

/// What the settings want of a call, and where they leave a choice, its tuned rule. That may be null. The result refers
/// to the shape.
Preferences orders_under(const Settings& settings, const TunedRule* rule, const Prices& prices,
                         const NetworkShape& shape);

/// The shape of a team's network: the one that the settings give if it has as many nodes, or else the tuning's.
NetworkShape shape_for(const Settings& settings, const Tuning& tuning, const TeamShape& team);

/// Empty unless the network was measured.
std::optional<Prices> prices_of(const Model& model);

/// Throws Error unless the schedule and the shape that the settings name exist, and their links file can be read.
void check_hier_team_settings(const Settings& settings);

}  // namespace tutti
