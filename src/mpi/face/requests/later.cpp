#include "mpi/face/requests/later.hpp"

#include "mpi/face/requests/entry.hpp"

namespace tutti::mpi {
namespace {

/// The largest block, as all ranks know it. Empty if they do not.
std::optional<std::size_t> common_block_bytes(Collective collective, const CallBuilder& builder) {
  if (collective == Collective::barrier || has_equal_blocks(collective)) return builder.block_bytes;
  if (collective == Collective::allgatherv) return builder.call.receive.longest_bytes(builder.size());
  if (collective == Collective::reduce_scatter) return builder.call.send.longest_bytes(builder.size());
  return std::nullopt;
}

/// By any rank. Where that is not known to all, it is a guess.
std::size_t most_copied_bytes(Collective collective, const CallBuilder& builder) {
  const std::optional<std::size_t> bytes = common_block_bytes(collective, builder);
  return bytes ? copy_bytes_of(collective, *bytes, builder.size()) : 64 * kib;
}

Refusal refusal_for(const Settings& settings, Collective collective, const CallBuilder& builder) {
  if (builder.refusal != Refusal::none) return builder.refusal;
  // The program may free its operator before the call ends.
  if (is_reduction(collective) && builder.call.reduction.kernel == nullptr) return Refusal::user_operator;
  const std::optional<std::size_t> bytes = common_block_bytes(collective, builder);
  // A copy of unknown size could cost more memory than the program has to spare.
  if (!bytes) return settings.p2p ? Refusal::none : Refusal::unknown_size;
  return suits_nbc_engine(collective, *bytes, builder.size()) ? Refusal::none : Refusal::too_large;
}

}  // namespace

int serve_later(Collective collective, MPI_Comm comm, Describer describer, bool is_persistent, MPI_Request* handle) {
  if (runtime == nullptr || handle == nullptr) return declined;
  return enter(comm, [&](Runtime& state, Fault& fault) {
    const CallKind kind = later_kind(collective, is_persistent);
    if (!state.settings.nonblocking || state.settings.algorithm_for(collective) == "host")
      return decline(kind, Refusal::switched_off);
    Communicator* communicator = state.communicators.find_for_collective(comm);
    if (communicator == nullptr) return MPI_ERR_COMM;
    if (communicator->refusal != Refusal::none) return decline(kind, communicator->refusal);
    if (communicator->size == 1) return decline(kind, Refusal::alone);
    // Unlike the making of a persistent request, a start may not wait for other ranks.
    if (!communicator->team && !is_persistent) return decline(kind, Refusal::no_team);

    CallBuilder builder(state, *communicator);
    if (!is_persistent) communicator->team->stake_control_block();
    describer(builder);
    if (builder.mistake != MPI_SUCCESS) return (fault = {builder.mistake, comm}).code;
    if (const Refusal refusal = refusal_for(state.settings, collective, builder); refusal != Refusal::none) {
      if (!is_persistent) communicator->team->withdraw_stake();
      return decline(kind, refusal);
    }
    if (!settle_aliasing(collective, builder)) return (fault = {MPI_ERR_BUFFER, comm}).code;

    if (!communicator->team) state.communicators.form_team(*communicator, comm);
    if (!communicator->team) return decline(kind, communicator->refusal);
    Team& team = *communicator->team;
    if (!team.can_have_nbc_engines()) return decline(kind, Refusal::no_heap);
    Requests& requests = state.requests;
    if (requests.needs_cleanup()) requests.clean_up();
    const std::size_t copied_bytes = most_copied_bytes(collective, builder);
    std::shared_ptr<NbcEngine> nbc_engine =
        is_persistent ? team.make_nbc_engine(NbcEngine::reservation_for(collective, copied_bytes)) : team.nbc_engine();

    std::optional<Requests::Turn> turn(requests);
    if (!nbc_engine || (!is_persistent && !nbc_engine->admits(copied_bytes))) {
      turn.reset();
      return decline(kind, Refusal::no_memory);
    }
    requests.attach(state.engine.get());
    Request& request = requests.take(comm);
    request.nbc_engine = std::move(nbc_engine);
    request.is_persistent = is_persistent;
    request.task.describe(collective, builder.call, builder.rank(), builder.size());
    if (!is_persistent) requests.start(request, Presence::leaves);
    *handle = requests.lend(request);
    count_call(kind, Refusal::none);
    return MPI_SUCCESS;
  });
}

}  // namespace tutti::mpi
