#include "mpi/serve/decision.hpp"

#include "mpi/serve/messages/route.hpp"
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

Decision take_if_team_suits(DecodedCall& call) {
  Communicator& communicator = *call.communicator;
  if (!communicator.team) runtime->communicators.form_team(communicator, call.comm);
  if (!communicator.team) return Decision::refuse(communicator.refusal);
  return communicator.team->can_have_nbc_engines() ? Decision{Route::nonblocking} : Decision::refuse(Refusal::no_heap);
}

/// Why a collective cannot be made of messages within the node.
Refusal refusal_for_exchange(const DecodedCall& call) {
  if (call.communicator->refusal != Refusal::none && call.communicator->refusal != Refusal::no_segment)
    return call.communicator->refusal;
  const MessageComm* comm = node_messages != nullptr ? runtime->message_comms->find(call.comm) : nullptr;
  return comm != nullptr && comm->context != 0 ? Refusal::none : Refusal::without_messages;
}

Decision decide_exchange(DecodedCall& call) {
  if (const Refusal refusal = refusal_for_exchange(call); refusal != Refusal::none) return Decision::refuse(refusal);
  call.decode();
  if (call.mistake != Result::ok) return {Route::error};
  if (call.signature.kind == Kind::neighbourhood)
    return {call.communicator->neighbours->has_topology ? Route::exchange : Route::mpi};
  return {is_aliased(call) && !settle_aliasing(call) ? Route::error : Route::exchange};
}

Decision decide_nonblocking(DecodedCall& call) {
  const Settings& settings = runtime->settings;
  const Collective collective = call.signature.collective;
  if (!call.has_valid_results()) return {Route::mpi};
  if (!settings.nonblocking || settings.algorithm_for(collective) == "host")
    return Decision::refuse(Refusal::switched_off);
  // A start cannot wait to learn where the other ranks' buffers are.
  if (settings.gpus.is_mpi_aware) return Decision::refuse(Refusal::gpu_aware);
  if (!call.find_communicator()) return {Route::error};
  if (const Refusal refusal = refusal_for_nbc(call); refusal != Refusal::none) return Decision::refuse(refusal);
  if (!has_common_size(collective)) return decide_exchange(call);
  // Unlike the making of a persistent request, a start may not wait for other ranks.
  if (!call.communicator->team && call.signature.mode != Mode::persistent) return Decision::refuse(Refusal::no_team);

  call.decode();
  if (call.mistake != Result::ok) return fail_alone(call);
  if (call.refusal != Refusal::none) return Decision::refuse(call.refusal);
  if (is_reduction(collective) && call.data.reduction.kernel == nullptr)
    return Decision::refuse(Refusal::user_operator);
  if (!suits_nbc_engine(collective, common_block_bytes(call), call.size)) return Decision::refuse(Refusal::too_large);
  if (is_aliased(call) && !settle_aliasing(call)) return fail_alone(call);
  return take_if_team_suits(call);
}

Decision decide_neighbourhood(DecodedCall& call) {
  if (!call.has_valid_results()) return {Route::mpi};
  if (call.signature.mode != Mode::blocking && !runtime->settings.nonblocking)
    return Decision::refuse(Refusal::switched_off);
  if (runtime->settings.gpus.is_mpi_aware) return Decision::refuse(Refusal::gpu_aware);
  return call.find_communicator() ? decide_exchange(call) : Decision{Route::error};
}

/// It is also true if the call has a `mistake`. The MPI might accept that, and its peer would never see the message.
bool is_node_message(DecodedCall& call) {
  const Signature& at = call.signature;
  if (!call.has_valid_results() || (at.flag >= 0 && call.words[at.flag] == 0) ||
      (at.message >= 0 && call.words[at.message] == 0))
    return false;
  if (at.comm < 0) {
    if (node_messages->matched.find(call.handles<MessageHandle>(at.message)[0]).message == nullptr) return false;
  } else if (!MessageRoute(call, runtime->message_comms->find(call.comm)).touches_node()) {
    return false;
  }
  call.decode();
  return true;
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

bool sends_long_blocks_as_messages(const DecodedCall& call, const Plan::Choice& choice) {
  return !choice.is_tuned && runtime->settings.algorithm_for(call.signature.collective) == "auto" &&
         refusal_for_exchange(call) == Refusal::none;
}

bool is_taken_by_cluster(const DecodedCall& call) {
  if (call.communicator->hier_team) return true;
  const MessageComm* known = runtime->message_comms ? runtime->message_comms->find(call.comm) : nullptr;
  return runtime->cluster->takes(*call.communicator, call.comm, known != nullptr && known->context != 0);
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
  if (is_short_sum(call)) return Decision::refuse(Refusal::short_sum);
  return communicator.hier_team->leaves_to_mpi(collective, call.block_bytes, is_plain_sum(call.data))
             ? Decision::refuse(Refusal::tuned)
             : Decision{.route = Route::hier_team, .race = race_of(call)};
}

std::size_t common_block_bytes(const DecodedCall& call) {
  const Collective collective = call.signature.collective;
  if (collective == Collective::barrier || has_equal_blocks(collective)) return call.block_bytes;
  if (collective == Collective::allgatherv) return call.data.receive.longest_bytes(call.size);
  return call.data.send.longest_bytes(call.size);
}

Decision decide_beyond_node(DecodedCall& call) {
  if (!may_meet_stand_in(call)) return {Route::mpi};
  return {call.mistake == Result::ok ? Route::stand_in : Route::error};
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
      return node_messages != nullptr && is_node_message(call)
                 ? Decision{call.mistake == Result::ok ? Route::node_message : Route::error}
                 : decide_beyond_node(call);
    default:
      return {Route::mpi};
  }
}

}  // namespace tutti::mpi
