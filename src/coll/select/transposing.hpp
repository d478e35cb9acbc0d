#pragma once

#include "coll/segmentation.hpp"
#include "model/network_selection.hpp"
#include "model/node_layout.hpp"

namespace tutti {

/// The number of leaders and the scratch space for an alltoall with one message for each pair of nodes.
class Transposing {
 public:
  Transposing(const NodeLayout& node_layout, const NetworkSelection& selection);

  /// How many leaders the node uses. A schedule that forwards cells needs all cells on one rank.
  int active_leaders(int node) const { return is_padded ? 1 : node_layout_.active_leaders(node); }
  std::size_t areas() const { return is_padded ? area_count : 2; }
  Segmentation::Needs needs(std::size_t block_bytes) const;

  const bool is_padded;
  std::size_t held_blocks = 0;  ///< no leader of any node holds more

 private:
  const NodeLayout& node_layout_;
  std::size_t segment_bytes_;
};

}  // namespace tutti
