#pragma once

#include "mpi/call/decoded_call.hpp"

// A call that Tutti could run must not fail because the MPI has raced for it, and every MPI has faults in collectives
// on derived or differing datatypes. So equal blocks that are only moved reach it as plain bytes.

namespace tutti::mpi {

constexpr bool goes_as_bytes(Collective collective) {
  return has_equal_blocks(collective) && !is_reduction(collective);
}

/// Whether no count of bytes can overflow within the MPI. The same on all ranks.
[[gnu::always_inline]] inline bool fits_as_bytes(const DecodedCall& call) {
  const Collective collective = call.signature.collective;
  return !goes_as_bytes(collective) ||
         call.block_bytes * (collective == Collective::bcast ? 1 : call.size) <= kib * mib;
}

[[gnu::always_inline]] inline bool is_passed(const DecodedCall::Side& side) {
  return side.blocks > 0 && !side.is_implied;
}

/// Whether the side's blocks are one run of bytes.
[[gnu::always_inline]] inline bool is_dense(const DecodedCall::Side& side, const Blocks& blocks) {
  return !is_passed(side) ||
         (blocks.first.is_run() && (side.blocks == 1 || std::cmp_equal(blocks.stride, blocks.first.bytes)));
}

[[gnu::always_inline]] inline void describe_as_bytes(DecodedCall& call, const DecodedCall::Side& side,
                                                     const Buffer& first) {
  if (!is_passed(side)) return;
  call.words[side.at->buffer] = reinterpret_cast<Word>(first.data);
  call.words[side.at->count] = first.bytes;
  call.words[side.at->type] = abi.byte_type.word;
}

[[gnu::always_inline]] inline bool has_empty_type(const DecodedCall::Side& side) {
  return is_passed(side) && side.type != nullptr && side.type->bytes == 0;
}

/// MPIs skip a block of a `v` collective by its count and not by its bytes. Elements of an empty datatype against a
/// count of 0 then leave a message for a later call, or a receive that never ends.
[[gnu::always_inline]] inline bool lists_empty_elements(const DecodedCall& call) {
  const Collective collective = call.signature.collective;
  return !has_equal_blocks(collective) && !is_reduction(collective) &&
         (has_empty_type(call.send) || has_empty_type(call.receive));
}

/// Changes the call's arguments, where that needs no memory. Otherwise it returns false.
[[gnu::always_inline]] inline bool try_describe_as_bytes(DecodedCall& call) {
  if (!goes_as_bytes(call.signature.collective)) return !lists_empty_elements(call);
  if (!is_dense(call.send, call.data.send) || !is_dense(call.receive, call.data.receive)) return false;
  describe_as_bytes(call, call.send, call.data.send.first);
  describe_as_bytes(call, call.receive, call.data.receive.first);
  return true;
}

/// Hands a call that `lists_empty_elements` to the MPI, with counts of 0 for those.
Result call_native_without_empty_elements(DecodedCall& call);

/// Hands any other blocking collective to the MPI.
Result call_native_on_bytes(DecodedCall& call);

/// The same for a bcast, scatter or gather, whose blocks then carry `number`. Throws Error if one arrives with another
/// number, and so belongs to another call.
Result call_native_numbered(DecodedCall& call, std::uint64_t number);

}  // namespace tutti::mpi
