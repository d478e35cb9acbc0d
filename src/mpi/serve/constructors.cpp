#include "mpi/serve/constructors.hpp"

#include "mpi/serve/racing.hpp"

namespace tutti::mpi {
namespace {

/// The MPI refuses these before it meets the other ranks. After any other failure, such as that of one rank's copy
/// callback, they may have succeeded and be waiting for this one.
bool is_bad_argument(int code) {
  const int error_class = class_of(code);
  return error_class == abi.err_comm || error_class == abi.err_arg;
}

/// The communicator on which this thread is in a constructor or in MPI_File_open. The MPI may call constructors from
/// there, and need not call the same on all ranks.
constinit thread_local CommHandle outer_parent;

[[nodiscard]] auto nest_in(CommHandle parent) {
  return ScopeExit([earlier = std::exchange(outer_parent, parent)] { outer_parent = earlier; });
}

constexpr bool duplicates(Function function) {
  return function >= Function::Comm_dup && function <= Function::Comm_idup_with_info;
}

/// Ends the races between nodes on a parent; see `Cluster::form_hier_team`. The standard ABI may have Open MPI under
/// it.
void note_idup(CommHandle parent) {
  if (!runtime->cluster || (!abi.is_open_mpi && !abi.is_standard)) return;
  Communicator* communicator = runtime->communicators.find(parent);
  if (communicator == nullptr || communicator->refusal != Refusal::beyond_node) return;
  communicator->has_had_idup = true;
  communicator->races.reset();
}

/// Gives the result of a constructor its context, which all its ranks work out alike.
void name_child(const DecodedCall& call, bool is_nested, Result result, CommHandle child) {
  MessageComms& comms = *runtime->message_comms;
  MessageComm* parent = is_nested || call.function == Function::Intercomm_create ? nullptr : comms.find(call.comm);
  std::uint64_t context = 0;
  if (parent == nullptr || parent->context == 0) {
    parent = nullptr;
  } else if (call.signature.kind == Kind::group_constructor) {
    if (child != abi.null_comm) context = comms.agree_on_context(child);
  } else if (result == Result::ok || (duplicates(call.function) && !is_bad_argument(error_code_of(result)))) {
    context = derive_context(parent->context, ++parent->children);
  }
  if (child != abi.null_comm) comms.enter(child, context, duplicates(call.function) ? parent : nullptr);
}

}  // namespace

Result serve_constructor(DecodedCall& call) {
  const auto made = call.handles<CommHandle>(call.signature.comm_pointer);
  if (!made) return Result::declined;
  const bool is_nested = outer_parent == call.comm;
  const auto nesting = nest_in(call.comm);
  made.set(0, abi.null_comm);
  const Result result = call.call_native();
  if (result == Result::ok && call.signature.mode != Mode::blocking) note_idup(call.comm);
  const CommHandle child = result == Result::ok ? made[0] : abi.null_comm;
  if (runtime->message_comms) name_child(call, is_nested, result, child);
  if (call.signature.mode != Mode::blocking || call.function == Function::Intercomm_create) return result;
  runtime->communicators.note_child(call.comm, child);

  if (is_nested || !runtime->settings.collectives) return result;

  // The children's teams form over the parent's, which costs far less than an exchange through the MPI.
  if ((duplicates(call.function) || call.function == Function::Comm_split) &&
      (result == Result::ok || (!is_bad_argument(error_code_of(result)) && !is_revoked(call.comm))))
    runtime->communicators.divide(call.comm, call.signature.color >= 0 ? call.integer(call.signature.color) : 0, child);
  // A copy callback can make a duplication fail on some ranks only.
  if (runtime->settings.nonblocking && !duplicates(call.function)) runtime->communicators.form_team_early(child);
  return result;
}

Result serve_destructor(DecodedCall& call) {
  const auto handle = call.handles<CommHandle>(call.signature.comm_pointer);
  if (!handle || handle[0] == abi.null_comm) return Result::declined;
  const CommHandle freed = handle[0];
  const MessageComm* known = runtime->message_comms ? runtime->message_comms->find(freed) : nullptr;
  const std::uint64_t context = known != nullptr ? known->context : 0;
  await_trial_exchanges(freed);
  // A disconnection waits for freed requests too. The threads of a session must not take the lock.
  if (call.function == Function::Comm_disconnect && (context != 0 || runtime->progress.has_polled_orphans()))
    runtime->progress.await_orphans(freed.word);
  if (context != 0) runtime->progress.note_freed(freed.word, !runtime->requests.is_idle());

  Communicators::Freeing freeing(runtime->communicators, freed, context != 0);
  const Result result = call.call_native();
  if (result != Result::ok || handle[0] != abi.null_comm) {
    freeing.failed();
  } else if (known != nullptr) {
    runtime->message_comms->leave(freed, context, freeing.is_deferred());
  }
  return result;
}

Result serve_other(DecodedCall& call) {
  if (!runtime->message_comms || !concerns_message_comms(call.function)) return Result::declined;
  // The copy that the I/O layer makes gets no context, since the MPI may send on it by routes that Tutti cannot see.
  const auto nesting = nest_in(call.comm);
  const Result result = call.call_native();
  if (result != Result::ok || call.function == Function::File_open) return result;
  // The MPI fails all later calls on a revoked communicator.
  const CommHandle handle =
      call.function == Function::Comm_revoke ? call.comm : call.handles<CommHandle>(call.signature.comm_pointer)[0];
  if (handle != abi.null_comm) runtime->message_comms->enter(handle, 0);
  return result;
}

}  // namespace tutti::mpi
