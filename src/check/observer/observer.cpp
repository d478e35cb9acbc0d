// The path of every intercepted call under `--check`.

#include "check/observer/observer.hpp"

#include "check/observer/call_wait.hpp"
#include "check/observer/record.hpp"
#include "check/observer/vote.hpp"
#include "gpu/staging/devices.hpp"
#include "mpi/serve/serve.hpp"

namespace tutti::mpi {
namespace {

/// A small call needs no vote, since the fingerprint in its header keeps a rank from taking the data of another call.
/// Ranks that take no data from each other would not notice their error, so a communicator's first calls have a vote
/// all the same, and later ones often enough for the error to be still on record.
constexpr bool is_due_for_vote(std::uint64_t number) {
  return number <= 2 * check::Journal::trail_length || number % (check::Journal::trail_length / 2) == 0;
}

void publish_end(CheckedComm& checked, check::Site ender) {
  if (std::exchange(checked.position.ender, ender).address == ender.address) return;
  checked.publish();
  if (ender.address != 0) check_state->journal_writer.add({checked.position.last.comm, 0, 0, ender});
}

Result check_destructor(DecodedCall& call, const ThreadState& thread) {
  const auto handle = call.handles<CommHandle>(call.signature.comm_pointer);
  const std::shared_ptr<CheckedComm>* found = handle ? check_state->comms.find(handle[0]) : nullptr;
  if (found == nullptr) return stage_call(call);
  const std::shared_ptr<CheckedComm> checked = *found;

  // Open MPI lets a communicator go while a vote still needs it.
  runtime->progress.wait_until(false, [&] {
    const progress::Progress::Lock lock(runtime->progress);
    // An error handler may add to them.
    return std::ranges::all_of(std::vector(checked->pending_votes),
                               [](progress::Operation* each) { return each->is_being_tested() || each->test(); });
  });
  // This one waits for the other members, who must see meanwhile that the rank makes no more calls.
  if (call.function == Function::Comm_disconnect && checked->position.maker.address != 0)
    publish_end(*checked, thread.site);

  // Collectives in the program's attribute callbacks come at other times on each rank.
  checked->is_checked = false;
  const Result result = stage_call(call);
  checked->is_checked = result != Result::ok;
  publish_end(*checked, checked->is_checked ? check::Site{} : thread.site);
  if (!checked->is_checked) check_state->comms.close(*checked, thread.site);
  return result;
}

/// Runs a constructor, and checks its result from now on. `origin` is as in `CheckedComms::open`.
Result construct(DecodedCall& call, const ThreadState& thread, std::optional<std::uint64_t> origin) {
  const Result result = stage_call(call);
  if (result != Result::ok || call.words[call.signature.comm_pointer] == 0) return result;
  const CommHandle child = call.handles<CommHandle>(call.signature.comm_pointer)[0];
  if (child != abi.null_comm) check_state->comms.open(child, thread.site, origin);
  return result;
}

Result start_with_vote(DecodedCall& call, const std::shared_ptr<CheckedComm>& checked) {
  // If the call fails the operation stays for good, since the MPI still writes to it.
  auto* operation = new CheckedOperation(checked, call);
  const bool is_idup = call.signature.kind == Kind::constructor;
  // Open MPI starts the later rounds of an idup whenever it gets to them, and would match them with a vote.
  if (is_idup && (abi.is_open_mpi || abi.is_standard)) checked->needs_blocking_votes = true;
  if (const Result result = stage_call(call); result != Result::ok) return result;
  checked->pending_idups += is_idup;
  operation->hold(take_operation(call),
                  is_idup ? call.handles<CommHandle>(call.signature.comm_pointer)[0] : abi.null_comm);
  call.operation.reset(operation);
  return Result::ok;
}

/// Holds a vote, or else has the call's headers carry its fingerprint.
void compare_with_members(DecodedCall& call, ThreadState& thread, CheckedComm& checked) {
  const check::Record& record = checked.position.last;
  const Communicator* communicator = checked.size > 1 && call.find_communicator() ? call.communicator : nullptr;
  Team* team = communicator != nullptr && communicator->refusal == Refusal::none ? communicator->team.get() : nullptr;
  begin_wait(thread, checked, record);

  if (team != nullptr && call.signature.kind == Kind::collective && call.signature.mode == Mode::blocking &&
      checked.exchanges.empty() && !is_due_for_vote(record.number) && record.is_consistent()) {
    const Decision decision = decide(call);
    if (decision.route == Decision::Route::nothing ||
        (decision.route == Decision::Route::team && decision.choice->is_flag))
      return team->context().channel.set_short_fingerprint(record.short_fingerprint());
  }
  if (team != nullptr) team->context().channel.set_short_fingerprint(0);
  vote_now(checked, call.comm, team);
  check_state->checker.release(thread.pending_wait);
}

Result check_collective(DecodedCall& call, ThreadState& thread, const std::shared_ptr<CheckedComm>& shared) {
  CheckedComm& checked = *shared;
  const Signature& signature = call.signature;
  if (signature.is_collective()) {
    if (!call.find_communicator()) return call.mistake;
    call.decode();
  }
  // An invalid call is Tutti's or the MPI's to report, and other ranks need not make it.
  const bool is_compared = signature.kind == Kind::collective && checked.remote_size == 0;
  if ((is_compared && call.mistake != Result::ok) || !call.has_valid_results()) return stage_call(call);

  check::Record record{.site = thread.site};
  checked.exchanges.clear();
  if (is_compared) record_arguments(call, record, checked.exchanges);
  checked.position.last.advance(record);
  check_state->journal_writer.add(checked.position.last);
  checked.publish();
  if (signature.mode == Mode::nonblocking) return start_with_vote(call, shared);
  if (checked.remote_size == 0) {
    const progress::Progress::Lock lock(runtime->progress);
    check_state->messages.add_collective(checked.position.last);
  }

  // Waiting would move a pending idup on by another number of rounds on each rank, which Open MPI then confuses with
  // the rounds of this constructor.
  if (signature.kind != Kind::constructor || !checked.needs_blocking_votes) compare_with_members(call, thread, checked);
  if (signature.kind != Kind::constructor) {
    const Result result = stage_call(call);
    if (signature.object_pointer >= 0 && result == Result::ok) check_state->objects.open(call, checked, thread.site);
    return result;
  }
  // The groups of a new intercommunicator come from different calls.
  const bool joins_groups = call.function == Function::Intercomm_create;
  return construct(call, thread, joins_groups ? std::nullopt : std::optional(origin_of(checked.position.last)));
}

Result check_by_kind(DecodedCall& call, ThreadState& thread, check::Site outer) {
  const Kind kind = call.signature.kind;
  if (kind == Kind::message || kind == Kind::probe)
    return check_message(call, thread, outer.is_current && signatures[outer.function].kind == Kind::destructor);
  if (kind == Kind::completion) return check_completion(call, thread);
  const bool has_object = kind == Kind::window || kind == Kind::file;
  if (has_object && call.signature.comm < 0) return check_state->objects.check(call, thread);
  if (kind == Kind::destructor) return check_destructor(call, thread);
  if (kind == Kind::group_constructor) return construct(call, thread, std::nullopt);
  if (kind != Kind::constructor && !has_object && !call.signature.is_collective()) return stage_call(call);

  const std::shared_ptr<CheckedComm>* checked = check_state->comms.find(call.comm);
  if (checked == nullptr || is_revoked(call.comm))
    return call.function == Function::Intercomm_create ? construct(call, thread, std::nullopt) : stage_call(call);
  if (!check_state->threads.allows_many()) [[likely]]
    return check_collective(call, thread, *checked);
  const std::shared_ptr<CheckedComm> kept = *checked;
  const ThreadRules::Occupation occupation(check_state->checker, *kept, thread);
  return check_collective(call, thread, kept);
}

}  // namespace

Result check_call(DecodedCall& call) {
  if (check_state == nullptr) return stage_call(call);
  CheckState& state = *check_state;
  // Otherwise GCC looks the thread's variable up again for each use.
  ThreadState* own = &own_thread_state;
  asm("" : "+r"(own));
  ThreadState& thread = *own;

  // A call may be nested in another, by a callback of the program's or by the MPI itself. Those of the MPI's I/O layer
  // are not the program's to answer for.
  const check::Site outer = thread.site;
  if (outer.is_current && signatures[outer.function].kind == Kind::file) {
    // A file's error handler may send a message, though.
    const bool has_peer = call.signature.send.peer >= 0 || call.signature.receive.peer >= 0;
    if (!has_peer || state.comms.find_for_messages(call.comm) == nullptr) return stage_call(call);
  }
  thread.site = check::Site::current(call.site, static_cast<Word>(call.function));
  state.journal_writer.show(thread.site);
  if (!outer.is_current) state.threads.enter(state.checker, thread);
  const ScopeExit leave([&] {
    state.checker.release(thread.pending_wait);
    state.journal_writer.show(outer.is_current ? outer : thread.site.past());
    if (!outer.is_current) state.threads.leave();
    thread.site = outer;
  });
  CallWait wait(thread, thread.site);
  return check_by_kind(call, thread, outer);
}

}  // namespace tutti::mpi
