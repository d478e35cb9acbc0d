#pragma once

#include "coll/hier/context.hpp"

namespace tutti {

/// The seconds per byte of the link between the first two nodes. Collective; all ranks get the same result.
float time_one_link(HierContext& context);

/// Times each rank's path to another node, one rank of a node at a time, and then the links between all pairs of nodes,
/// one pair per node at a time. Collective; all ranks get the same result. Throws Error if there are too many nodes.
Costs survey_links(HierContext& context);

}  // namespace tutti
