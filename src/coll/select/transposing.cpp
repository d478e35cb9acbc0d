#include "coll/select/transposing.hpp"

namespace tutti {

Transposing::Transposing(const NodeLayout& node_layout, const NetworkSelection& selection)
    : is_padded(selection.algorithm->needs_equal_cells),
      node_layout_(node_layout),
      segment_bytes_(selection.segment_bytes) {
  const std::size_t widest = node_layout.widest();
  for (int node = 0; node < node_layout.nodes(); ++node) {
    const std::size_t served = divide_up(node_layout.nodes(), active_leaders(node));
    held_blocks = std::max(held_blocks, served * widest * (is_padded ? widest : node_layout.members(node).size()));
  }
}

Segmentation::Needs Transposing::needs(std::size_t block_bytes) const {
  const std::size_t ranks = node_layout_.size();
  return {block_bytes, divide_up(segment_bytes_, node_layout_.widest() * ranks), (areas() + 1) * held_blocks + ranks};
}

}  // namespace tutti
