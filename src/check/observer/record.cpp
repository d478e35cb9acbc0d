#include "check/observer/record.hpp"

namespace tutti::mpi {
namespace {

check::Amount amount_of(DecodedCall& call, const DecodedCall::Side& side, const Blocks& blocks, int peer) {
  const std::size_t bytes = blocks[peer].bytes;
  if (bytes == 0) return side.at->is_list() ? check::Amount() : check::Amount({}, 0);
  return {(side.type != nullptr ? side.type : call.block(side, peer).type)->signature, bytes};
}

std::uint32_t operator_of(const DecodedCall& call) {
  if (call.data.op < operator_count) return call.data.op;
  int commutes = 0;
  native.Op_commutative(call.handle<OpHandle>(call.signature.op), &commutes);
  return commutes != 0 ? check::commuting_operator : check::ordered_operator;
}

}  // namespace

void record_arguments(DecodedCall& call, check::Record& record, std::vector<check::Exchange>& exchanges) {
  const Collective collective = call.signature.collective;
  if (collective == Collective::barrier) return;
  if (has_root(collective)) record.root = call.data.root;
  if (is_reduction(collective)) record.op = operator_of(call);

  if (has_equal_blocks(collective)) {
    const bool has_one_type = is_reduction(collective) || collective == Collective::bcast;
    if (has_one_type || (call.send.blocks > 0 && !call.send.is_implied))
      record.sent = amount_of(call, call.send, call.data.send, 0);
    if (!has_one_type && call.receive.blocks > 0 && !call.receive.is_implied)
      record.expected = amount_of(call, call.receive, call.data.receive, 0);
    return;
  }
  exchanges.resize(call.size);
  for (int peer = 0; peer < call.size; ++peer) {
    if (flows(collective, call.data.root, call.rank, peer))
      exchanges[peer].to = amount_of(call, call.send, call.data.send, peer);
    if (flows(collective, call.data.root, peer, call.rank))
      exchanges[peer].from = amount_of(call, call.receive, call.data.receive, peer);
  }
}

}  // namespace tutti::mpi
