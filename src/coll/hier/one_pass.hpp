#pragma once

#include "coll/hier/context.hpp"

// Any reduction with the bits that it has on one node: all inputs of an element meet on one rank, which reduces them in
// rank order. Short vectors are gathered everywhere. Long ones are dealt out in slices by an alltoall, so a link
// carries the whole input of every rank behind it.

namespace tutti {

void run_in_one_pass(HierContext& context, Collective collective, const Call& call);

}  // namespace tutti
