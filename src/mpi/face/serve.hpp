#pragma once

#include "mpi/face/call_builder.hpp"
#include "mpi/face/errors.hpp"

namespace tutti::mpi {

/// Returned in place of an MPI error code: the call goes to the host.
inline constexpr int declined = -1;

/// Enters a call in the summary and the profile.
void count_call(CallKind kind, Refusal reason);

/// Counts the refusal, and returns `declined`.
int decline(CallKind kind, Refusal reason);
inline int decline(Collective collective, Refusal reason) { return decline(blocking_kind(collective), reason); }

/// The error class for a failure inside Tutti, whose cause it prints.
int error_class_of(const std::exception& exception);

/// The error class for a call that the engine found fault with. It is MPI_SUCCESS for a fault that the host lets
/// through.
int error_class_of(Result status);

/// The same for a call on a nonblocking engine.
int error_class_of(const NbcEngine& nbc_engine, const NbcTask& task);

/// Whether the host would refuse this call, in which a rank's own input and output start at the same address without
/// MPI_IN_PLACE. The standard forbids that, but programs rely on whatever their host lets through.
bool host_forbids_aliasing(Collective collective, const Call& call, bool counts_are_shared);

[[gnu::always_inline]] inline bool is_aliased(Collective collective, const Call& call, int rank) {
  if (collective == Collective::barrier || collective == Collective::bcast || call.in_place) return false;
  const bool one_result = collective == Collective::reduce_scatter || collective == Collective::reduce_scatter_block;
  const Buffer input = call.send[one_result ? 0 : rank];
  const Buffer output = call.receive[rank];
  return input.starts_like(output) && output.bytes > 0 && (one_result || input.bytes > 0);
}

/// Makes an aliased call one in place. False if the host would refuse it.
[[gnu::always_inline]] inline bool settle_aliasing(Collective collective, CallBuilder& builder) {
  if (!builder.unused_output_is_input && !is_aliased(collective, builder.call, builder.rank())) [[likely]]
    return true;
  if (host_forbids_aliasing(collective, builder.call, builder.counts_are_shared)) return false;
  builder.call.in_place = true;
  return true;
}

/// Runs a collective on the engine. The result is an error class, or `declined`.
template <Collective collective, class Describe>
[[gnu::always_inline]] inline int serve_on(Runtime& state, Communicator& communicator, MPI_Comm comm,
                                           Describe describe) {
  if (communicator.refusal != Refusal::none && !(state.cluster && state.cluster->takes(communicator, comm)))
    return decline(collective, communicator.refusal);

  // Arguments are checked before the team forms, since a rank with a bad one may be the only one to call. Hosts miss
  // some mistakes and crash on them, so none is passed on.
  CallBuilder builder(state, communicator);
  describe(builder);
  if (builder.mistake != MPI_SUCCESS) return builder.mistake;
  if (builder.refusal != Refusal::none) return decline(collective, builder.refusal);
  if (has_equal_blocks(collective) && builder.block_bytes == 0) return MPI_SUCCESS;
  if (!settle_aliasing(collective, builder)) return MPI_ERR_BUFFER;

  if (!communicator.team) [[unlikely]] {
    if (communicator.refusal == Refusal::beyond_node)
      return state.cluster->serve(collective, communicator, comm, builder);
    state.communicators.form_team(communicator, comm);
    if (!communicator.team) return decline(collective, communicator.refusal);
  }
  const Plan::Choice* choice = &communicator.team->choose(collective, builder.block_bytes);
  if (choice->run == nullptr) [[unlikely]] {
    if (!choice->is_tuned) return decline(collective, Refusal::switched_off);
    if (!is_reduction(collective) || builder.is_native()) return decline(collective, Refusal::tuned);
    choice = &choice->next_for(builder.block_bytes);
  }
  const Result status = communicator.team->run(*choice, {collective, builder.block_bytes, builder.call});
  return status == Result::ok ? MPI_SUCCESS : error_class_of(status);
}

/// Runs a collective on the engine, or declines it. `describe` fills in a CallBuilder.
template <Collective collective, class Describe>
[[gnu::always_inline]] inline int serve_now(MPI_Comm comm, Describe describe) {
  Runtime* const state = runtime;
  if (state == nullptr) [[unlikely]] {
    explain_absence();
    return declined;
  }
  int code = MPI_SUCCESS;
  try {
    Communicator* communicator = state->communicators.find_for_collective(comm);
    if (communicator == nullptr) return MPI_ERR_COMM;
    code = serve_on<collective>(*state, *communicator, comm, describe);
    if (state->requests.needs_cleanup()) [[unlikely]]
      state->requests.clean_up();
  } catch (const std::exception& exception) {
    code = error_class_of(exception);
  }
  // The handler runs out here because it may throw.
  if (code > MPI_SUCCESS) [[unlikely]]
    raise_error(comm, code);
  return code;
}

/// What runs the blocking form, given its description.
template <Collective collective>
auto serve(MPI_Comm comm) {
  return [=](auto describe) __attribute__((always_inline)) { return serve_now<collective>(comm, describe); };
}

}  // namespace tutti::mpi
