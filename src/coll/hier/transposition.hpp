#pragma once

#include "coll/hier/context.hpp"

// An alltoall with one message for each pair of nodes. Each of a node's leaders serves a range of the nodes: it
// collects what its node's ranks have for those nodes, exchanges that with them, and scatters what comes back. So there
// are fewer messages by the product of two nodes' sizes, and a slow rank sends none, at the price of four more copies.

namespace tutti {

/// The number of leaders and the scratch space for such an alltoall.
class Transposing {
 public:
  Transposing(const NodeLayout& node_layout, const NetworkSelection& selection);

  /// How many leaders the node uses. A schedule that forwards cells needs all cells on one rank.
  int agents(int node) const { return is_padded ? 1 : node_layout_.agents(node); }
  std::size_t areas() const { return is_padded ? area_count : 2; }
  Segmentation::Needs needs(std::size_t block_bytes) const;

  const bool is_padded;
  std::size_t held_blocks = 0;  ///< no leader of any node holds more

 private:
  const NodeLayout& node_layout_;
  std::size_t segment_bytes_;
};

/// False, with nothing done on any rank, if a byte of each block would not fit in the scratch space.
bool run_transposition(HierContext& context, std::size_t block_bytes, const Call& call);

}  // namespace tutti
