#pragma once

#include "coll/hier/context.hpp"

// Chooses the way of each collective that only moves blocks.

namespace tutti {

/// A gather, scatter, allgather or alltoall with equal blocks.
void move_equal_blocks(HierContext& context, Collective collective, std::size_t block_bytes, const Call& call);

/// A gatherv, scatterv, alltoallv or alltoallw, in which only the two ends of a block know its length. Every block has
/// a fragment of one size, which tells its length and holds it if it is short. The fragments travel as equal blocks,
/// and long blocks then go directly.
class UnevenBlocks {
 public:
  static constexpr std::size_t fragment_header_bytes = 8;

  /// The bytes of a block that fit in a fragment, beside its fragment header.
  static std::size_t room_for(Collective collective, std::size_t ranks, std::size_t wanted_bytes,
                              std::size_t budget_bytes);

  void move(HierContext& context, Collective collective, const Call& call);

 private:
  /// What a fragment holds in the next alltoall: enough for the short blocks of the last.
  std::size_t content_bytes_ = 56;
};

}  // namespace tutti
