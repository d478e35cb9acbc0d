#pragma once

#include "node/algorithm.hpp"

// Arrivals climb a narrow tree over the machine's domains, and the release comes down a wide one. O(log P) steps and
// flags per rank, and two lines across each boundary. It wins in wide teams, above all across sockets.

namespace tutti {

inline Task start_tree_barrier(Context& context, const Call& /*call*/) {
  co_await context.gate.pass();
  co_return Status::ok;
}

inline constexpr Algorithm tree_barrier =
    suspendable<start_tree_barrier>("tree", "up and down the tree of sockets, NUMA domains and caches");

}  // namespace tutti
