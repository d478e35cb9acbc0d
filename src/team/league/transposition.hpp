#pragma once

#include "team/league/play.hpp"

// An alltoall with one message for each pair of nodes. A node's leaders face a stretch of the nodes each. One collects
// what its node's ranks have for those nodes, exchanges it with them, and deals out what comes back. So there are fewer
// messages by the product of two nodes' sizes, and a slow rank sends none, at the price of four more copies.

namespace tutti {

/// False, with nothing done on any rank, if a byte of each block would not fit in the scratch space.
bool run_transposition(Play& play, std::size_t block_bytes, const Call& call);

}  // namespace tutti
