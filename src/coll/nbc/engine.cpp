#include "coll/nbc/engine.hpp"

namespace tutti {

std::size_t Board::reservation_for(Collective collective, std::size_t copied_bytes) {
  // A peer that has started a call has finished the one before.
  const bool runs_ahead = has_root(collective) || collective == Collective::scan || collective == Collective::exscan;
  const std::size_t lead = !runs_ahead ? 0 : copied_bytes > much_bytes ? 1 : 2 * lead_calls;
  return sizeof(Anchor) + (lead + 2) * copied_bytes;
}

Board::Board(const Commons& commons, Anchors& anchors, int rank, std::span<const Member> members, const Copier& copier,
             std::size_t reserved_bytes)
    : commons_(commons),
      anchors_(anchors),
      rank_(rank),
      admission_(commons.object_at<Anchor>(members[0].node_rank, members[0].anchor)->admissions),
      reserved_bytes_(reserved_bytes),
      copier_(copier),
      operands_(members.size()),
      inputs_(members.size()) {
  peers_.reserve(members.size());
  for (const Member& member : members) {
    auto* anchor = commons.object_at<Anchor>(member.node_rank, member.anchor);
    peers_.push_back({member.node_rank, anchor, anchor->first_table});
  }
}

Board::~Board() {
  anchors_.copied_bytes -= counted_bytes_;
  anchors_.end_reservation(reserved_bytes_);
  for (const Peer& peer : peers_) peer.anchor->departures.fetch_add(1, std::memory_order_release);
  for (const Deposit& deposit : deposits_) tables_.push_back(deposit.block);
  anchors_.retire(peers_[rank_].anchor, std::move(tables_), peers_.size());
}

}  // namespace tutti
