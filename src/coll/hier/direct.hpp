#pragma once

#include "coll/hier/context.hpp"

// Long blocks go from rank to rank in pieces, with no copy unless they have gaps or are in place, while the subteam
// moves the blocks that stay on the node. Ranks exchange in pairs, round by round, so both directions of a pair are in
// flight together.

namespace tutti {

constexpr int rounds_among(int ranks) { return (ranks - 1) | 1; }

/// A rank's partner in one round of the pairwise exchange. With an odd number of ranks, each is its own partner once.
constexpr int partner_in(int round, int rank, int ranks) {
  const int circle = rounds_among(ranks);
  if (rank == circle) return (round + round % 2 * circle) / 2;
  const int partner = (round - rank + circle) % circle;
  return partner == rank && circle < ranks ? circle : partner;
}

/// What passes between this rank and one other.
struct Exchange {
  Buffer out;
  Buffer in;
  std::size_t in_bytes = 0;  ///< what the peer sends, which may differ from the room in `in`
};

/// The blocks that `rank` sends to `peer` and receives from it.
inline Exchange blocks_with(int peer, int rank, Collective collective, const Call& call) {
  Exchange exchange;
  if (flows(collective, call.root, rank, peer)) exchange.out = call.send[peer];
  if (flows(collective, call.root, peer, rank)) exchange.in = call.receive[peer];
  return exchange;
}

/// Any form of gather, scatter or alltoall. It moves what `exchange_with` names, which may be less than `call` does.
void run_direct(HierContext& context, Collective collective, const Call& call,
                FunctionRef<Exchange(int rank)> exchange_with);

}  // namespace tutti
