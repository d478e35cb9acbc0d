#pragma once

#include "coll/hier/context.hpp"

// Chooses the algorithm between nodes for each collective that only moves blocks.

namespace tutti {

/// For a sum over all ranks that shows whether senders and receivers name the same lengths. It is 0 for an empty block.
std::uint64_t digest_of_block(std::uint64_t from, std::uint64_t to, std::uint64_t bytes);

/// A gather, scatter, allgather or alltoall with equal blocks.
void move_equal_blocks(HierContext& context, Collective collective, std::size_t block_bytes, const Call& call);

/// A gatherv, scatterv, alltoallv or alltoallw, in which only a block's sender and receiver know its length. Every
/// block gets a fragment of fixed size, which carries the block's length and, if the block is short, its data. The
/// fragments travel as equal blocks, and long blocks then go directly from rank to rank. In a sparse alltoall among
/// many nodes all blocks do, and the empty ones cost nothing.
class UnevenBlocks {
 public:
  static constexpr std::size_t fragment_header_bytes = 8;

  /// The bytes of a block that fit in a fragment, beside its fragment header.
  static std::size_t room_for(Collective collective, std::size_t ranks, std::size_t wanted_bytes,
                              std::size_t budget_bytes);

  void move(HierContext& context, Collective collective, const Call& call);

 private:
  /// The room in a fragment in the next alltoall: enough for the short blocks of the last alltoall.
  std::size_t content_bytes_ = 56;
};

}  // namespace tutti
