#pragma once

#include "base/settings.hpp"
#include "model/selection.hpp"

namespace tutti {

/// Where a communicator's ranks are.
struct Placement {
  Situation situation;  ///< of the ranks on its widest node
  int ranks = situation.ranks;
  int nodes = 1;
  NetworkShape network_shape;

  TeamShape shape() const {
    return nodes > 1 ? TeamShape{ranks, nodes} : TeamShape{ranks, 1, situation.oversubscribed, situation.all_in_heap};
  }
};

/// Every algorithm that can run such a call, with every value of its knobs that makes a difference there. The default
/// comes first, and the host last.
std::vector<Method> candidates(const Placement& placement, const Settings& settings, const CallShape& call);

/// The algorithms within a node that the default may come down to, for buffers from malloc.
std::vector<std::string_view> default_algorithms(const Situation& situation, const Settings& settings,
                                                 const CallShape& call);

/// Throws Error, naming the choices, unless there is such a method for such a team.
void vet_rule(const TeamShape& shape, const TunedRule& rule);

}  // namespace tutti
