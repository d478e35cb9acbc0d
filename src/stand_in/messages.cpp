// Sends and receives.

#include "stand_in/serve.hpp"
#include "stand_in/stand_ins.hpp"

namespace tutti::mpi {
namespace {

using Lock = progress::Progress::Lock;

const Addresses& addresses_of(const DecodedCall& call) {
  return runtime->communicators.addresses(*call.communicator, call.comm);
}

/// The receiver's rank in the job, if the message may go in chunks. Otherwise negative.
int destination_of(const DecodedCall& call) {
  if (!stand_ins->chunked_messages().suits(call.data.send.first)) return Addresses::elsewhere;
  return addresses_of(call).far_rank(call.comm, call.integer(call.signature.send.peer));
}

/// Whether the rank has yet to open. A receive or a probe that the MPI then gets must never meet a stand-in, even if
/// another thread opens the rank meanwhile.
bool is_before_opening(const DecodedCall& call) {
  if (stand_ins->is_open()) return false;
  const Signature& at = call.signature;
  if (at.receive.peer >= 0) {
    const bool is_posted = at.kind == Kind::message && at.mode == Mode::nonblocking;
    stand_ins->pipelined->invitations.note_early_call(at.mode == Mode::persistent ? SIZE_MAX
                                                      : is_posted                 ? call.data.receive.first.bytes
                                                                                  : 0);
  }
  return !stand_ins->is_open();
}

/// The sender's rank in the job, if the receive is worth an invitation. Otherwise negative.
int sender_to_invite(const DecodedCall& call) {
  const Buffer& room = call.data.receive.first;
  if (room.device == nullptr || !stand_ins->may_pipeline(room.bytes)) return Addresses::elsewhere;
  return addresses_of(call).far_rank(call.comm, call.integer(call.signature.receive.peer));
}

/// A receive that is too short for a message in chunks gets a stand-in only in error. So the MPI has it as it
/// is, and Tutti looks at what has come.
Result receive_short(DecodedCall& call) {
  Status own;
  const Statuses status = call.status().are_ignored() ? &own : call.status();
  call.words[call.signature.status] = reinterpret_cast<Word>(status.data());
  call.data.send.first.fill();
  if (const Result result = call.call_native(); result != Result::ok) return result;

  const Buffer& room = call.data.receive.first;
  int bytes = 0;
  if (room.bytes >= sizeof(StandIn)) native.Get_count(status, abi.byte_type, &bytes);
  if (bytes != sizeof(StandIn)) return Result::ok;
  StandIn content;
  std::memcpy(&content, room.data, sizeof content);
  ChunkedMessages& carrier = stand_ins->chunked_messages();
  if (!carrier.length_of(content)) return Result::ok;
  ChunkedMessages::Ticket ticket = carrier.accept(content, {room.data, room.bytes}, false);
  runtime->progress.wait_until(false, [&] { return carrier.advance(ticket); });
  native.Status_set_elements_x(status, abi.byte_type, static_cast<Count>(room.bytes));
  return Result::truncated;
}

/// Null if a send goes whole after all.
progress::Owned<MessageOperation> start_operation(DecodedCall& call, int destination) {
  const Signature& at = call.signature;
  progress::Owned<MessageOperation> made = stand_ins->take();
  MessageOperation& operation = *made;
  operation.sends = at.send.peer >= 0;
  operation.receives = at.receive.buffer >= 0;
  operation.replaces = call.data.in_place;
  if (operation.sends) {
    const Signature::Side& side = *call.send.at;
    operation.sending.prepare({call.send.base, call.count(side.count), call.handle<TypeHandle>(side.type),
                               call.integer(at.send.peer), call.integer(at.send.tag), call.comm},
                              call.data.send.first, destination,
                              call.send.type != nullptr ? call.send.type->real_bytes : 0);
  }

  if (at.message >= 0) {
    const auto handle = call.handles<MessageHandle>(at.message);
    const Matched matched = stand_ins->unexpected_queue.take(handle[0]);
    handle.set(0, abi.null_message);
    if (runtime->communicators.knows(matched.comm)) call.comm = matched.comm;
    operation.receiving.prepare({}, call.data.receive.first);
    operation.activate();
    operation.receiving.start_with(operation.completion, matched);
    return made;
  }
  if (operation.receives) {
    operation.invited_sender = sender_to_invite(call);
    operation.receiving.prepare(
        {call.comm, call.communicator->serial, call.integer(at.receive.peer), call.integer(at.receive.tag)},
        call.data.receive.first);
  }

  if (at.mode == Mode::persistent) {
    operation.sends ? operation.sending.make_persistent(operation.completion)
                    : operation.receiving.make_persistent(operation.completion);
  } else if (operation.receives) {
    operation.start();
  } else if (operation.activate(); !operation.sending.start_in_chunks(operation.completion)) {
    return nullptr;
  }
  return made;
}

}  // namespace

bool may_meet_stand_in(DecodedCall& call) {
  const Signature& at = call.signature;
  if (stand_ins == nullptr || at.send_mode != p2p::SendMode::standard || !call.has_valid_results()) return false;
  if ((at.flag >= 0 && call.words[at.flag] == 0) || (at.message >= 0 && call.words[at.message] == 0)) return false;
  const bool receives = at.receive.peer >= 0;
  call.decode();
  // The MPI reports a bad argument.
  if (call.mistake != Result::ok) return call.failure != nullptr || call.mistake == Result::no_memory;
  if (is_before_opening(call)) return false;
  if (at.comm < 0) {
    const Lock lock(runtime->progress);
    return stand_ins->unexpected_queue.owns(call.handles<MessageHandle>(at.message)[0]);
  }

  if (!receives && call.data.send.first.bytes < ChunkedMessages::least_bytes) return false;
  if (!call.find_communicator()) return true;
  // The threads of a session must not take the lock.
  if (call.communicator->is_shared && call.communicator->refusal != Refusal::being_freed) return false;
  // The nonblocking calls that Tutti would make in place of a blocking one do not notice a revocation.
  if (at.mode == Mode::blocking && is_revoked(call.comm)) return false;
  const Lock lock(runtime->progress);
  return destination_of(call) >= 0 || (receives && addresses_of(call).may_be_far(call.integer(at.receive.peer)));
}

Result serve_message(DecodedCall& call) {
  const Signature& at = call.signature;
  progress::Progress& progress = runtime->progress;
  std::optional<Lock> lock(progress);
  const int destination = destination_of(call);
  const Buffer& room = call.data.receive.first;
  if (at.mode == Mode::blocking && at.receive.peer >= 0 && destination < 0 && room.is_run() &&
      room.bytes < ChunkedMessages::least_bytes && stand_ins->may_block_in_mpi()) {
    lock.reset();
    return receive_short(call);
  }

  progress::Owned<MessageOperation> operation = start_operation(call, destination);
  if (!operation) return Result::declined;
  if (operation->sends) call.path = {operation->sending.path};
  const Completion& completion = operation->completion;
  if (at.mode == Mode::persistent && completion.result != Result::ok) return completion.result;
  const bool is_refused = operation->receives ? operation->is_refused() : completion.result != Result::ok;
  if (at.mode != Mode::blocking && !is_refused) {
    call.operation = std::move(operation);
    return Result::ok;
  }

  lock.reset();
  // An error handler may throw while the operation is active.
  const ScopeExit release([&] {
    const Lock relock(progress);
    progress.release(std::move(operation));
  });
  progress.wait_until(false, [&] {
    const Lock relock(progress);
    return operation->test();
  });
  write_status(completion, call.status());
  return completion.result;
}

}  // namespace tutti::mpi
