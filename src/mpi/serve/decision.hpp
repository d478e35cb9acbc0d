#pragma once

#include "mpi/serve/as_bytes.hpp"

// The one decision whether Tutti serves a call that moves data. All ranks of a collective come to the same.

namespace tutti::mpi {

struct Decision {
  enum class Route : std::uint8_t {
    undecided,  ///< only with Lookup::cached
    mpi,
    error,    ///< the call's `mistake`
    nothing,  ///< it moves no bytes
    team,
    team_and_messages,  ///< the short blocks through the team, and the long ones as messages
    hier_team,
    nonblocking,
    exchange,  ///< a collective as messages
    node_message,
    stand_in,
  };

  Route route = Route::undecided;
  Refusal refusal = Refusal::none;       ///< why a collective goes to the MPI
  const Plan::Choice* choice = nullptr;  ///< for a team
  /// Set for a call that may race, which `serve_in_race` may yet give to the MPI.
  Race* race = nullptr;

  bool is_blocking_on_tutti() const { return route >= Route::team && route <= Route::hier_team; }

  static constexpr Decision refuse(Refusal reason) { return {Route::mpi, reason}; }
};

/// It decodes the call as far as it needs to, and forms the communicator's team if the call will need that. It has no
/// other effect, and so may be asked again. Throws Error.
Decision decide(DecodedCall& call);

/// Whether the MPI can be trusted with the reduction. MPIs saturate narrow sums, add Fortran's REAL*16 as long double,
/// and lose a NaN or a sign under MIN and MAX.
inline bool is_plain_sum(const Call& call) {
  return call.reduction.kernel != nullptr && (call.reduction.element_bytes == 4 || call.reduction.element_bytes == 8) &&
         call.op == static_cast<std::uint8_t>(Operator::sum);
}

/// Whether it is a reduce between nodes that mostly cannot race, and that the MPI does at least as fast.
[[gnu::always_inline]] inline bool is_short_sum(const DecodedCall& call) {
  return call.signature.collective == Collective::reduce && call.block_bytes <= call.communicator->short_sum_bytes &&
         is_plain_sum(call.data);
}

/// Whether a rank's own input and output start at the same address without MPI_IN_PLACE.
[[gnu::always_inline]] inline bool is_aliased(const DecodedCall& call) {
  const Collective plain = plain_form(call.signature.collective);
  if (plain == Collective::barrier || plain == Collective::bcast || call.data.in_place) return false;
  if (plain == Collective::exscan && call.rank == 0) return call.send.base == call.receive.base && call.block_bytes > 0;
  const bool has_one_result = plain == Collective::reduce_scatter;
  Buffer input = call.data.send[has_one_result ? 0 : call.rank];
  Buffer output = call.data.receive[call.rank];
  return input.starts_like(output) && output.bytes > 0 && (has_one_result || input.bytes > 0);
}

/// Makes an aliased call one in place. The standard forbids those, but programs rely on whatever their MPI lets
/// through. If that would refuse the call, this sets its mistake and returns false.
bool settle_aliasing(DecodedCall& call);

/// The race that times Tutti against the MPI for this call. Null unless both give results with the same bits.
[[gnu::always_inline]] inline Race* race_of(const DecodedCall& call, MpiRaces* races) {
  const Collective collective = call.signature.collective;
  if (races == nullptr || !fits_as_bytes(call)) return nullptr;
  if (is_reduction(collective) && (call.data.reduction.kernel == nullptr ||
                                   (call.send.type->exact_operators[call.size == 2] >> call.data.op & 1) == 0))
    return nullptr;
  return &(*races)[races->number_of(collective, call.block_bytes)];
}

[[gnu::always_inline]] inline Race* race_of(const DecodedCall& call) {
  return race_of(call, call.communicator->races.get());
}

/// Whether a wide team would move only a few bytes of each long block between its barriers.
constexpr bool may_need_messages(Collective collective) {
  return collective == Collective::alltoallv || collective == Collective::alltoallw ||
         collective == Collective::scatterv;
}

/// Whether such a call sends its long blocks as messages.
bool sends_long_blocks_as_messages(const DecodedCall& call, const Plan::Choice& choice);

/// Whether the cluster serves a communicator that spans nodes.
bool is_taken_by_cluster(const DecodedCall& call);

/// The rest of `decide_blocking` for a communicator without a team. It is undecided if one has formed now.
Decision decide_without_team(DecodedCall& call);

/// `decide` for a blocking collective whose communicator has been found.
template <Lookup lookup>
[[gnu::always_inline]] inline Decision decide_blocking(DecodedCall& call) {
  using enum Decision::Route;
  constexpr bool is_full = lookup == Lookup::full;
  const Collective collective = call.signature.collective;
  Communicator& communicator = *call.communicator;
  if (communicator.refusal != Refusal::none) [[unlikely]] {
    const bool may_span_nodes = communicator.refusal == Refusal::beyond_node && runtime->cluster;
    if (may_span_nodes && !is_full && !communicator.hier_team) return {undecided};
    if (!may_span_nodes || (is_full && !is_taken_by_cluster(call))) return Decision::refuse(communicator.refusal);
  }
  if (is_revoked(call.comm)) [[unlikely]]
    return Decision::refuse(Refusal::revoked);

  // Arguments are checked before the team forms, since a rank with a bad one may be the only one to call. MPIs miss
  // some mistakes and crash on them, so none is passed on.
  if constexpr (is_full) {
    call.decode();
  } else {
    call.rank = communicator.sizes.rank;
    call.size = communicator.sizes.size;
    call.decode_collective<lookup>();
  }
  if (call.mistake != Result::ok) [[unlikely]]
    return {is_full ? error : undecided};
  if (call.refusal != Refusal::none) [[unlikely]]
    return Decision::refuse(call.refusal);
  if (has_equal_blocks(collective) && call.block_bytes == 0) return {nothing};
  if (is_aliased(call)) [[unlikely]] {
    if constexpr (!is_full) return {undecided};
    if (!settle_aliasing(call)) return {error};
  }
  if (!communicator.team) [[unlikely]] {
    if (is_short_sum(call)) return Decision::refuse(Refusal::short_sum);
    // The general path numbers those that the MPI runs; see `HierarchicalTeam::note_call_on_mpi`.
    if constexpr (!is_full)
      return {.route = undecided, .race = MpiRaces::lets_run_ahead(collective) ? nullptr : race_of(call)};
    if (const Decision other = decide_without_team(call); other.route != undecided) return other;
  }

  const Plan::Choice* choice = &communicator.team->choose(collective, call.block_bytes);
  // A null `run` stands for the MPI. Among reductions a tuning file may send only plain sums there, and the others take
  // the next choice.
  if (choice->run == nullptr) [[unlikely]] {
    if (!choice->is_tuned) return Decision::refuse(Refusal::switched_off);
    if (!is_reduction(collective) || is_plain_sum(call.data)) return Decision::refuse(Refusal::tuned);
    choice = &choice->next_for(call.block_bytes);
  }
  if (may_need_messages(collective) && communicator.team->is_wide()) [[unlikely]] {
    if constexpr (!is_full) return {.route = undecided, .race = race_of(call)};
    if (sends_long_blocks_as_messages(call, *choice)) return {team_and_messages, Refusal::none, choice, race_of(call)};
  }
  return {team, Refusal::none, choice, race_of(call)};
}

/// `decide` for a message or a probe that is not Tutti's to match.
Decision decide_beyond_node(DecodedCall& call);

/// The largest block of a collective that the nonblocking engine can run.
std::size_t common_block_bytes(const DecodedCall& call);

}  // namespace tutti::mpi
