#pragma once

#include "coll/hier/context.hpp"

// Any reduction, with the same bits as on one node: all inputs of an element go to one rank, which reduces them in rank
// order. Short vectors are gathered everywhere. Long vectors are distributed in slices by an alltoall, so a node's link
// carries the whole input of every rank on the node.

namespace tutti {

void run_in_one_pass(HierContext& context, Collective collective, const Call& call);

}  // namespace tutti
