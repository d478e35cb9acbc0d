#include "coll/nbc/engine.hpp"

namespace tutti {

std::size_t NbcEngine::reservation_for(Collective collective, std::size_t copied_bytes) {
  // A peer that has started a call has finished the one before.
  const bool runs_ahead = has_root(collective) || collective == Collective::scan || collective == Collective::exscan;
  const std::size_t lead = !runs_ahead ? 0 : copied_bytes > much_bytes ? 1 : 2 * lead_calls;
  return sizeof(ControlBlock) + (lead + 2) * copied_bytes;
}

NbcEngine::NbcEngine(const SharedHeaps& shared_heaps, ControlBlocks& control_blocks, int rank,
                     std::span<const Member> members, const Copier& copier, std::size_t reserved_bytes)
    : shared_heaps_(shared_heaps),
      control_blocks_(control_blocks),
      rank_(rank),
      admission_(shared_heaps.object_at<ControlBlock>(members[0].node_rank, members[0].control_block)->admissions),
      reserved_bytes_(reserved_bytes),
      copier_(copier),
      operands_(members.size()),
      inputs_(members.size()) {
  peers_.reserve(members.size());
  for (const Member& member : members) {
    auto* control_block = shared_heaps.object_at<ControlBlock>(member.node_rank, member.control_block);
    peers_.push_back({member.node_rank, control_block, control_block->first_table});
  }
  if (size() <= most_ranks_without_tree) return;
  std::size_t levels = 0;
  for (; root_.width < size(); root_.width *= TreeNode::fan_in) ++levels;
  tree_scratch_.resize((levels * TreeNode::fan_in + 1) * TreeNode::most_bytes);
}

NbcEngine::~NbcEngine() {
  control_blocks_.copied_bytes -= counted_bytes_;
  control_blocks_.end_reservation(reserved_bytes_);
  for (const Peer& peer : peers_) peer.control_block->departures.fetch_add(1, std::memory_order_release);
  for (const SendCopy& send_copy : send_copies_) tables_.push_back(send_copy.block);
  control_blocks_.retire(peers_[rank_].control_block, std::move(tables_), peers_.size());
}

}  // namespace tutti
