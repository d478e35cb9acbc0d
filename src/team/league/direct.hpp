#pragma once

#include "team/league/play.hpp"

// Long blocks go from rank to rank in pieces, with no copy unless they have gaps or are in place, while the node's team
// moves those that stay on it. In round r a rank meets rank r - itself, so both ways of a pair are under way together.

namespace tutti {

/// What passes between this rank and one other.
struct Trade {
  Buffer out;
  Buffer in;
  std::size_t in_bytes = 0;  ///< what the other sends, which may not be what `in` has room for
};

/// Any form of gather, scatter or alltoall. It moves what `trade_with` names, which may be less than `call` does.
void run_direct(Play& play, Collective collective, const Call& call, FunctionRef<Trade(int rank)> trade_with);

}  // namespace tutti
