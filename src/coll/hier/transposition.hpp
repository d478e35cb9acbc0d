#pragma once

#include "coll/hier/context.hpp"
#include "coll/select/transposing.hpp"

// An alltoall with one message for each pair of nodes. Each of a node's leaders serves a range of the nodes: it
// collects what its node's ranks have for those nodes, exchanges that with them, and scatters what comes back. So there
// are fewer messages by the product of two nodes' sizes, and a slow rank sends none, at the price of four more copies.

namespace tutti {

/// False, with nothing done on any rank, if a byte of each block would not fit in the scratch space.
bool run_transposition(HierContext& context, std::size_t block_bytes, const Call& call);

}  // namespace tutti
