#include "mpi/serve/decision.hpp"

#include "stand_in/serve.hpp"

namespace tutti::mpi {
namespace {

using Route = Decision::Route;

/// Why the nonblocking engine cannot have calls on this communicator.
Refusal refusal_for_nbc(const DecodedCall& call) {
  const Communicator& communicator = *call.communicator;
  if (communicator.refusal != Refusal::none) return communicator.refusal;
  if (is_revoked(call.comm)) return Refusal::revoked;
  return communicator.sizes.size == 1 ? Refusal::alone : Refusal::none;
}

/// The other ranks go on with the call, and so use this rank's control block.
Decision fail_alone(const DecodedCall& call) {
  if (call.communicator->team) call.communicator->team->keep_control_block();
  return {Route::error};
}

Decision take_if_team_suits(DecodedCall& call, Route route) {
  Communicator& communicator = *call.communicator;
  if (!communicator.team) runtime->communicators.form_team(communicator, call.comm);
  if (!communicator.team) return Decision::refuse(communicator.refusal);
  return communicator.team->can_have_nbc_engines() ? Decision{route} : Decision::refuse(Refusal::no_heap);
}

Decision decide_nonblocking(DecodedCall& call) {
  const Settings& settings = runtime->settings;
  const Collective collective = call.signature.collective;
  if (!call.has_valid_results()) return {Route::mpi};
  if (!settings.nonblocking || settings.algorithm_for(collective) == "host")
    return Decision::refuse(Refusal::switched_off);
  if (!call.find_communicator()) return {Route::error};
  if (const Refusal refusal = refusal_for_nbc(call); refusal != Refusal::none) return Decision::refuse(refusal);
  // Unlike the making of a persistent request, a start may not wait for other ranks.
  if (!call.communicator->team && call.signature.mode != Mode::persistent) return Decision::refuse(Refusal::no_team);

  call.decode();
  if (call.mistake != Result::ok) return fail_alone(call);
  if (call.refusal != Refusal::none) return Decision::refuse(call.refusal);
  if (is_reduction(collective) && call.data.reduction.kernel == nullptr)
    return Decision::refuse(Refusal::user_operator);
  // A copy of unknown size could cost more memory than the program has to spare.
  const std::optional<std::size_t> bytes = common_block_bytes(call);
  if (!bytes && !settings.p2p) return Decision::refuse(Refusal::unknown_size);
  if (bytes && !suits_nbc_engine(collective, *bytes, call.size)) return Decision::refuse(Refusal::too_large);
  if (is_aliased(call) && !settle_aliasing(call)) return fail_alone(call);
  return take_if_team_suits(call, Route::nonblocking);
}

Decision decide_neighbourhood(DecodedCall& call) {
  if (!runtime->settings.p2p || call.signature.mode != Mode::blocking) return {Route::mpi};
  if (!call.find_communicator()) return {Route::error};
  if (const Refusal refusal = refusal_for_nbc(call); refusal != Refusal::none) return Decision::refuse(refusal);
  call.decode();
  if (call.mistake != Result::ok) return fail_alone(call);
  return call.communicator->neighbours->has_topology ? take_if_team_suits(call, Route::neighbourhood)
                                                     : Decision{Route::mpi};
}

/// Open MPI's MPI_Allgather crashes on a null communicator, so another of its calls reports that.
bool find_for_blocking(DecodedCall& call) {
  const bool would_crash = abi.is_open_mpi && plain_form(call.signature.collective) == Collective::allgather;
  if (!would_crash || call.comm != abi.null_comm) return call.find_communicator();
  call.mistake = result_of(native.Comm_size(call.comm, &call.size));
  return false;
}

bool mpi_forbids_aliasing(const DecodedCall& call) {
  const Signature& signature = call.signature;
  const bool is_single = call.data.send.first.bytes <= call.data.reduction.element_bytes;
  if (abi.is_open_mpi && signature.collective == Collective::allreduce && is_single) return false;
  const bool has_two_lists = signature.send.is_list() && signature.receive.is_list();
  if (has_two_lists && call.words[signature.send.count] != call.words[signature.receive.count]) return false;
  return runtime->private_comm->checks_aliasing(signature.collective);
}

}  // namespace

bool settle_aliasing(DecodedCall& call) {
  if (mpi_forbids_aliasing(call)) call.mistake = Result::bad_buffer;
  return call.data.in_place = call.mistake == Result::ok;
}

Decision decide_without_team(DecodedCall& call) {
  Communicator& communicator = *call.communicator;
  if (communicator.refusal != Refusal::beyond_node) {
    runtime->communicators.form_team(communicator, call.comm);
    return communicator.team ? Decision{} : Decision::refuse(communicator.refusal);
  }
  const Collective collective = call.signature.collective;
  Cluster& cluster = *runtime->cluster;
  if (cluster.network_context().is_switched_off(collective)) return Decision::refuse(Refusal::switched_off);
  if (!cluster.form_hier_team(communicator, call.comm)) return Decision::refuse(communicator.refusal);
  return communicator.hier_team->leaves_to_mpi(collective, call.block_bytes, is_plain_sum(call.data))
             ? Decision::refuse(Refusal::tuned)
             : Decision{Route::hier_team};
}

std::optional<std::size_t> common_block_bytes(const DecodedCall& call) {
  const Collective collective = call.signature.collective;
  if (collective == Collective::barrier || has_equal_blocks(collective)) return call.block_bytes;
  if (collective == Collective::allgatherv) return call.data.receive.longest_bytes(call.size);
  if (collective == Collective::reduce_scatter) return call.data.send.longest_bytes(call.size);
  return std::nullopt;
}

Decision decide(DecodedCall& call) {
  switch (call.signature.kind) {
    case Kind::collective:
      if (call.signature.mode != Mode::blocking) return decide_nonblocking(call);
      return find_for_blocking(call) ? decide_blocking<Lookup::full>(call) : Decision{Route::error};
    case Kind::neighbourhood:
      return decide_neighbourhood(call);
    case Kind::message:
    case Kind::probe:
      if (!may_meet_stand_in(call)) return {Route::mpi};
      return {call.mistake == Result::ok ? Route::stand_in : Route::error};
    default:
      return {Route::mpi};
  }
}

}  // namespace tutti::mpi
