#include "mpi/serve/constructors.hpp"

namespace tutti::mpi {
namespace {

/// The MPI refuses these before it meets the other ranks. After any other failure, such as that of one rank's copy
/// callback, they may have succeeded and be waiting for this one.
bool is_bad_argument(int code) {
  const int error_class = class_of(code);
  return error_class == abi.err_comm || error_class == abi.err_arg;
}

}  // namespace

Result serve_constructor(DecodedCall& call) {
  const auto made = call.handles<CommHandle>(call.signature.comm_pointer);
  if (!made || call.signature.mode != Mode::blocking || call.function == Function::Intercomm_create)
    return Result::declined;

  // The MPI may build one constructor on another.
  static constinit thread_local CommHandle outer_parent;
  const bool is_nested = outer_parent == call.comm;
  const ScopeExit restore([earlier = std::exchange(outer_parent, call.comm)] { outer_parent = earlier; });

  made.set(0, abi.null_comm);
  const Result result = call.call_native();
  const CommHandle child = result == Result::ok ? made[0] : abi.null_comm;
  runtime->communicators.note_child(call.comm, child);

  // The children's teams form over the parent's, which costs far less than an exchange through the MPI.
  const bool divides = call.function == Function::Comm_dup || call.function == Function::Comm_split;
  if (divides && !is_nested &&
      (result == Result::ok || (!is_bad_argument(error_code_of(result)) && !is_revoked(call.comm))))
    runtime->communicators.divide(call.comm, call.signature.color >= 0 ? call.integer(call.signature.color) : 0, child);
  return result;
}

Result serve_destructor(DecodedCall& call) {
  const auto handle = call.handles<CommHandle>(call.signature.comm_pointer);
  if (!handle || handle[0] == abi.null_comm) return Result::declined;
  // The MPI waits for all requests on a communicator that is disconnected, and Tutti's orphans hold some of its own.
  if (call.function == Function::Comm_disconnect && runtime->progress.has_polled_orphans())
    runtime->progress.await_orphans(handle[0].word);

  Communicators::Freeing freeing(runtime->communicators, handle[0]);
  const Result result = call.call_native();
  if (result != Result::ok || handle[0] != abi.null_comm) freeing.failed();
  return result;
}

}  // namespace tutti::mpi
