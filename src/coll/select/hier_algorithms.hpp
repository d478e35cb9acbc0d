#pragma once

#include <string_view>
#include <vector>

#include "base/settings.hpp"
#include "model/network_selection.hpp"
#include "model/tuning.hpp"

namespace tutti {

/// A way between nodes that is no schedule among their leaders.
struct Way {
  std::string_view name;
  std::string_view collectives;
  std::string_view summary;
};

inline constexpr Way direct_way{"direct", "those of blocks", "from rank to rank, in pieces"};
inline constexpr Way delegated_way{"leaders", "barrier, bcast, allreduce",
                                   "the MPI's own collective among the nodes' leaders"};
inline constexpr Way one_pass_way{"one_pass", "reductions",
                                  "all inputs of an element are folded on one rank, in order"};
inline constexpr Way other_ways[] = {direct_way, delegated_way, one_pass_way};

// These have settings of their own.
inline constexpr Way multicast_way{"multicast", "bcast", "one packet for all nodes; needs multicast=on"};
inline constexpr Way in_network_way{"in_network", "allreduce, reduce",
                                    "through a switch or a server; needs aggregate=…"};
inline constexpr Way opt_in_ways[] = {multicast_way, in_network_way};

constexpr bool may_be_delegated(Collective collective) {
  return collective == Collective::barrier || collective == Collective::bcast || collective == Collective::allreduce;
}

/// Those that `schedule` and a tuning file can name, once each.
std::span<const std::string_view> schedule_names();

/// Those, and then the opt-in ways.
const std::vector<std::string_view>& way_names();

std::size_t way_index(std::string_view name);

/// Null if none covers the call, or if the settings name a schedule.
const TunedRule* rule_for(std::span<const TunedRule> rules, const Settings& settings, const Occasion& call);

/// What the settings want of a call, and where they leave a choice, its tuned rule. That may be null. The result refers
/// to the shape.
Orders orders_under(const Settings& settings, const TunedRule* rule, const Prices& prices, const NetworkShape& shape);

/// The shape of a team's network: the one that the settings give if it has as many nodes, or else the tuning's.
NetworkShape shape_for(const Settings& settings, const Tuning& tuning, const TeamShape& team);

/// Empty unless the network was measured.
std::optional<Prices> prices_of(const Model& model);

/// Throws Error unless the schedule and the shape that the settings name exist, and their links file can be read.
void check_league_settings(const Settings& settings);

}  // namespace tutti
