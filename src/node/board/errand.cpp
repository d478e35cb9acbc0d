#include "node/board/errand.hpp"

#include <utility>

namespace tutti {
namespace {

using C = Collective;

bool folds_whole_inputs(C collective) { return is_reduction(collective) && !deals_blocks(collective); }

}  // namespace

void Errand::clear() {
  collective = C::alltoall;
  gifts.clear();
  wishes.clear();
  reduction = {};
  takes_slips = false;
  own_from = own_to = {};
  layouts_.clear();
  last_kept_ = nullptr;
}

Buffer Errand::keep(Buffer data) {
  if (data.is_run()) return data;
  if (std::exchange(last_kept_, data.layout) != data.layout) layouts_.push_back(*data.layout);
  data.layout = &layouts_.back();
  return data;
}

void Errand::describe(Collective which, const Call& call, int rank, int ranks) {
  clear();
  collective = which;
  reduction = call.reduction;
  takes_slips = !is_reduction(which) || which == C::allreduce;
  // A reduction reads its own input from the board too, which leaves it free to overwrite that.
  const auto travels = [&](int from, int to) {
    return flows(which, call.root, from, to) && (from != to || reduction.kernel != nullptr);
  };
  bool gives = false;
  for (int peer = 0; peer < ranks; ++peer) {
    gives |= travels(rank, peer);
    if (travels(peer, rank)) wish(call.receive[peer], peer);
  }
  if (gives && !deals_blocks(which)) give(call.send.first);
  for (int peer = 0; gives && deals_blocks(which) && peer < ranks; ++peer)
    give(travels(rank, peer) ? call.send[peer] : Buffer{}, peer);
  if (flows(which, call.root, rank, rank) && !travels(rank, rank) && !call.receive[rank].starts_like(call.send[rank])) {
    own_from = keep(call.send[rank]);
    own_to = keep(call.receive[rank]);
  }
}

bool suits_board(Collective collective, std::size_t block_bytes, int ranks) {
  constexpr std::size_t most_posted_bytes = 4 * mib;
  // Beyond these, algorithms that share the folding between ranks read much less.
  constexpr int most_ranks_for_long_folds = 4;
  constexpr std::size_t most_folded_bytes = 256 * kib;
  if (block_bytes > most_posted_bytes / (deals_blocks(collective) ? ranks : 1)) return false;
  return !folds_whole_inputs(collective) || ranks <= most_ranks_for_long_folds ||
         block_bytes * ranks <= most_folded_bytes;
}

}  // namespace tutti
