// Probes, which must give the length of the message behind a stand-in.

#include "stand_in/serve.hpp"
#include "stand_in/stand_ins.hpp"

namespace tutti::mpi {
namespace {

constexpr int unanswered = -1;

/// Each function looks once, and tells whether the call has ended.
struct Probe {
  UnexpectedQueue& queue;
  const Addresses& addresses;
  Pattern pattern;
  bool may_block;  ///< inside the MPI
  Completion envelope;
  int code = success;

  bool look() {
    const Matched* matched = queue.find(pattern);
    if (matched == nullptr) {
      Status status;
      int found = may_block ? 1 : unanswered;
      code = may_block ? native.Probe(pattern.source, pattern.tag, pattern.comm, &status)
                       : native.Iprobe(pattern.source, pattern.tag, pattern.comm, &found, &status);
      code = code_by_result(code, found != unanswered);
      if (code != success || found == 0) return code != success;
      read_status(&status, envelope);
      if (!UnexpectedQueue::may_be_stand_in(envelope, addresses)) return true;
      queue.fetch({pattern.comm, pattern.serial, envelope.source, envelope.tag}, addresses);
      matched = queue.find(pattern);
    }
    if (matched != nullptr) envelope = matched->envelope;
    return matched != nullptr;
  }

  bool match(Handles<MessageHandle> handle) {
    std::optional<Matched> matched = queue.take(pattern);
    if (!matched) {
      matched = {pattern.comm, pattern.serial};
      MessageHandle& message = matched->message = abi.null_message;
      Status status;
      int found = unanswered;
      code = may_block ? native.Mprobe(pattern.source, pattern.tag, pattern.comm, &message, &status)
                       : native.Improbe(pattern.source, pattern.tag, pattern.comm, &found, &message, &status);
      code = code_by_result(code, found == 0 || message != abi.null_message);
      if (code != success || found == 0) return code != success;
      read_status(&status, matched->envelope);
      queue.open(*matched, addresses);
    }
    envelope = matched->envelope;
    handle.set(0, queue.make_handle(*matched));
    return true;
  }
};

}  // namespace

Result serve_probe(DecodedCall& call) {
  const Signature& at = call.signature;
  progress::Progress& progress = runtime->progress;
  const bool waits = at.mode == Mode::blocking;
  Probe probe{stand_ins->unexpected_queue,
              runtime->communicators.addresses(*call.communicator, call.comm),
              {call.comm, call.communicator->serial, call.integer(at.receive.peer), call.integer(at.receive.tag)},
              waits && stand_ins->may_block_in_mpi()};
  const auto look = [&] {
    // The progress thread needs the lock while this one is blocked in the MPI, and no other thread is there then.
    std::optional<progress::Progress::Lock> lock;
    if (!probe.may_block) lock.emplace(progress);
    return at.message >= 0 ? probe.match(call.handles<MessageHandle>(at.message)) : probe.look();
  };
  if (waits) progress.wait_until(false, look);
  const bool is_found = (waits || progress.attempt(look)) && probe.code == success;
  if (!waits) *call.pointer<int>(at.flag) = is_found;
  if (is_found) write_status(probe.envelope, call.status());
  return result_of(probe.code);
}

}  // namespace tutti::mpi
