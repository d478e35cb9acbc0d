#pragma once

#include "base/settings.hpp"
#include "model/selection.hpp"

namespace tutti {

/// Where a communicator's ranks are.
struct Placement {
  Situation situation;  ///< of the ranks on the node that has the most
  int ranks = situation.ranks;
  int nodes = 1;
  NetworkShape network_shape;

  TeamShape shape() const {
    return nodes > 1 ? TeamShape{ranks, nodes} : TeamShape{ranks, 1, situation.oversubscribed, situation.all_in_heap};
  }
};

/// Every algorithm that can run the call, with every value of its knobs that makes a difference there. The default
/// comes first, and the MPI last.
std::vector<Method> candidates(const Placement& placement, const Settings& settings, const CallShape& call);

/// The on-node algorithms that the default rules may end up with, for buffers from malloc.
std::vector<std::string_view> default_algorithms(const Situation& situation, const Settings& settings,
                                                 const CallShape& call);

/// Throws Error, naming the choices, unless the rule's method exists for a team of this shape.
void vet_rule(const TeamShape& shape, const TunedRule& rule);

}  // namespace tutti
