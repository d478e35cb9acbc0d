#include "coll/nbc/task.hpp"

#include <utility>

namespace tutti {
namespace {

using C = Collective;

bool folds_whole_inputs(C collective) { return is_reduction(collective) && !deals_blocks(collective); }

}  // namespace

void Errand::clear() {
  collective = C::alltoall;
  fingerprint = {};
  gifts.clear();
  wishes.clear();
  reduction = {};
  takes_slips = false;
  own_operand = own_from = own_to = {};
  if (last_kept_ != nullptr) layouts_.clear();
  last_kept_ = nullptr;
}

const Layout* Errand::keep(const Layout* layout) {
  if (std::exchange(last_kept_, layout) != layout) layouts_.push_back(*layout);
  return &layouts_.back();
}

void Errand::describe(Collective which, const Call& call, int rank, int ranks) {
  clear();
  collective = which;
  fingerprint = {which, call};
  reduction = call.reduction;
  takes_slips = !is_reduction(which) || which == C::allreduce;
  const bool folds = reduction.kernel != nullptr;
  const bool deals = deals_blocks(which);
  const bool keeps = flows(which, call.root, rank, rank);
  const Buffer own = call.send[rank];
  // In place, a reduce-scatter writes its block at the start of the buffer that it reads from further on. And a peer
  // that fails to fill a slip may have written a part.
  const bool may_be_spoilt = call.in_place && (deals || takes_slips);
  const bool gives_itself = folds && keeps && (!own.is_run() || own.data == nullptr || may_be_spoilt);
  if (folds && keeps && !gives_itself) own_operand = own;
  const auto gives_to = [&](int peer) { return peer == rank ? gives_itself : flows(which, call.root, rank, peer); };

  bool gives = false;
  for (int peer = 0; peer < ranks; ++peer) {
    gives |= gives_to(peer);
    if (flows(which, call.root, peer, rank) && (peer != rank || folds)) wish(call.receive[peer], peer);
  }
  if (gives && !deals) give(call.send.first);
  for (int peer = 0; gives && deals && peer < ranks; ++peer) give(gives_to(peer) ? call.send[peer] : Buffer{}, peer);
  if (keeps && !folds && !call.receive[rank].starts_like(own)) {
    own_from = keep(own);
    own_to = keep(call.receive[rank]);
  }
}

bool suits_board(Collective collective, std::size_t block_bytes, int ranks) {
  constexpr std::size_t most_posted_bytes = 4 * mib;
  // Beyond these, algorithms that share the folding between ranks read much less.
  constexpr int most_ranks_for_long_folds = 8;
  constexpr std::size_t most_folded_bytes = 256 * kib;
  if (block_bytes > most_posted_bytes / (deals_blocks(collective) ? ranks : 1)) return false;
  return !folds_whole_inputs(collective) || ranks <= most_ranks_for_long_folds ||
         block_bytes * ranks <= most_folded_bytes;
}

}  // namespace tutti
