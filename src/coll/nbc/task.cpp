#include "coll/nbc/task.hpp"

#include <utility>

namespace tutti {
namespace {

using C = Collective;

bool reduces_whole_inputs(C collective) { return is_reduction(collective) && !has_block_per_reader(collective); }

}  // namespace

void NbcTask::clear() {
  send_blocks.clear();
  receive_blocks.clear();
  own_operand = own_from = own_to = {};
  if (last_kept_ != nullptr) layouts_.clear();
  last_kept_ = nullptr;
}

const Layout* NbcTask::keep(const Layout* layout) {
  if (std::exchange(last_kept_, layout) != layout) layouts_.push_back(*layout);
  return &layouts_.back();
}

void NbcTask::describe(Collective which, const Call& call, int rank, int ranks) {
  clear();
  collective = which;
  fingerprint = {which, call};
  reduction = call.reduction;
  takes_put_targets = !is_reduction(which) || which == C::allreduce;
  const bool reduces = reduction.kernel != nullptr;
  const bool scatters = has_block_per_reader(which);
  const bool keeps = flows(which, call.root, rank, rank);
  const Buffer own = call.send[rank];
  // In place, a reduce-scatter writes its block at the start of the buffer that it reads from further on. And a peer
  // that fails to fill a put target may have written a part.
  const bool may_be_spoilt = call.in_place && (scatters || takes_put_targets);
  const bool sends_to_itself = reduces && keeps && (!own.is_run() || own.data == nullptr || may_be_spoilt);
  if (reduces && keeps && !sends_to_itself) own_operand = own;
  const auto sends_to = [&](int peer) { return peer == rank ? sends_to_itself : flows(which, call.root, rank, peer); };

  bool sends = false;
  for (int peer = 0; peer < ranks; ++peer) {
    sends |= sends_to(peer);
    if (flows(which, call.root, peer, rank) && (peer != rank || reduces))
      receive_blocks.push_back({keep(call.receive[peer]), peer});
  }
  if (sends && !scatters) send_blocks.push_back(keep(call.send.first));
  for (int peer = 0; sends && scatters && peer < ranks; ++peer)
    send_blocks.push_back(sends_to(peer) ? keep(call.send[peer]) : Buffer{});
  if (keeps && !reduces && !call.receive[rank].starts_like(own)) {
    own_from = keep(own);
    own_to = keep(call.receive[rank]);
  }
}

bool suits_nbc_engine(Collective collective, std::size_t block_bytes, int ranks) {
  constexpr std::size_t most_posted_bytes = 4 * mib;
  // Beyond these limits, algorithms that divide the reduction among the ranks read much less. The engine divides an
  // allreduce itself, but each rank then maps all inputs.
  const int most_ranks_for_long_reduces = collective == C::allreduce ? 16 : 8;
  constexpr std::size_t most_reduced_bytes = 256 * kib;
  if (block_bytes > most_posted_bytes / (has_block_per_reader(collective) ? ranks : 1)) return false;
  // An MPI has the kernel copy such blocks once, which wins as the input, its copy and the result outgrow a core's
  // cache.
  constexpr std::size_t least_single_copy_bytes = 16 * kib;
  constexpr std::size_t least_uncached_bytes = 192 * kib;
  if (collective == C::alltoall && ranks > 2 && block_bytes >= least_single_copy_bytes &&
      block_bytes * (ranks - 2) >= least_uncached_bytes)
    return false;
  return !reduces_whole_inputs(collective) || ranks <= most_ranks_for_long_reduces ||
         block_bytes * ranks <= most_reduced_bytes;
}

}  // namespace tutti
