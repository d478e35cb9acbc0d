#include "node/board/board.hpp"

namespace tutti {

Board::Board(const Commons& commons, Anchors& anchors, int rank, std::span<const Member> members, const Copier& copier)
    : commons_(commons),
      anchors_(anchors),
      rank_(rank),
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
  for (const Peer& peer : peers_) peer.anchor->departures.fetch_add(1, std::memory_order_release);
  for (const Deposit& deposit : deposits_) tables_.push_back(deposit.block);
  anchors_.retire(peers_[rank_].anchor, std::move(tables_), peers_.size());
}

}  // namespace tutti
