#include "check/observer/messages.hpp"

#include "check/observer/call_wait.hpp"
#include "check/observer/record.hpp"
#include "check/observer/state.hpp"
#include "gpu/staging/devices.hpp"
#include "mpi/serve/serve.hpp"
#include "native/errors.hpp"

namespace tutti::mpi {
namespace {

using check::Need;
using Lock = progress::Progress::Lock;

/// False if the call has an invalid peer or tag.
bool read_halves(DecodedCall& call, const std::shared_ptr<CheckedComm>& checked, check::Site site, Halves& halves) {
  const Signature& signature = call.signature;
  for (const Need::Kind kind : {Need::Kind::receive, Need::Kind::send}) {
    const bool receives = kind == Need::Kind::receive;
    const Signature::Side& at = receives ? signature.receive : signature.send;
    if (at.peer < 0 || call.integer(at.peer) == abi.proc_null) continue;
    const int peer = call.integer(at.peer);
    const int tag = call.integer(at.tag);
    const bool is_any_source = receives && peer == abi.any_source;
    if ((!is_any_source && static_cast<std::size_t>(peer) >= checked->peers.size()) ||
        (tag < 0 && !(receives && tag == abi.any_tag)))
      return false;

    const Datatype* type = (receives ? call.receive : call.send).type;
    const std::size_t bytes = (receives ? call.data.receive : call.data.send).first.bytes;
    (receives ? halves.receive : halves.send) = Halves::Half{{
        .kind = kind,
        .is_buffered = signature.send_mode == p2p::SendMode::buffered,
        .members = static_cast<int>(checked->members.size()),
        .comm = checked->id,
        .peer = is_any_source ? check::any : checked->peers[peer],
        .tag = std::max(tag, check::any),
        .site = site,
        .amount = type != nullptr ? check::Amount(type->signature, bytes) : check::Amount(),
    }};
    if (is_any_source) halves.sources = checked;
    if (receives && type != nullptr && !check::is_uniform(type->signature)) halves.element_bytes = type->bytes;
  }
  return true;
}

/// A blocking call, or a probe.
Result run_to_its_end(DecodedCall& call, ThreadState& thread, Halves& halves) {
  const Signature& at = call.signature;
  CheckedMessages& messages = check_state->messages;
  const bool is_probe = at.kind == Kind::probe;
  if (!is_probe) {
    const Lock lock(runtime->progress);
    messages.start(halves);
    messages.await(halves);
  }
  if (at.mode == Mode::blocking && at.send_mode != p2p::SendMode::buffered) {
    call.must_poll = true;
    thread.wait->halves = &halves;
  }
  if (is_probe && at.message < 0) return stage_call(call);

  Status own;
  const Word given = at.status >= 0 ? call.words[at.status] : 0;
  if (halves.receive && call.status().are_ignored()) call.words[at.status] = reinterpret_cast<Word>(&own);
  bool has_returned = false;
  // An error handler may throw.
  const ScopeExit end([&] {
    if (at.status >= 0) call.words[at.status] = given;
    if (has_returned || check_state == nullptr) return;
    const Lock lock(runtime->progress);
    messages.give_up();
  });
  progress::Completion completion{stage_call(call)};
  has_returned = true;
  if (completion.result == Result::ok && (!halves.receive || (at.flag >= 0 && *call.pointer<int>(at.flag) == 0)))
    return Result::ok;

  if (halves.receive && completion.result == Result::ok) read_status(call.status(), completion);
  completion.is_cancelled = false;  // a probe need not fill that in
  const Lock lock(runtime->progress);
  if (is_probe) messages.history.end();
  messages.finish(halves, completion);
  return completion.result;
}

}  // namespace

CountedOperation::CountedOperation(Halves its_halves, progress::Owned<> inner, Mode mode)
    : halves(std::move(its_halves)), inner_(std::move(inner)) {
  if (mode == Mode::persistent) return;
  activate();
  enlist();
}

void CountedOperation::enlist() {
  if (check_state == nullptr) return;
  may_be_cancelled_ = false;
  check_state->messages.start(halves);
  place_ = check_state->messages.active.size();
  check_state->messages.active.push_back(this);
}

void CountedOperation::delist() {
  if (!place_ || check_state == nullptr) return;
  std::vector<CountedOperation*>& active = check_state->messages.active;
  active.back()->place_ = place_;
  active[*place_] = active.back();
  active.pop_back();
  place_.reset();
}

void CountedOperation::begin() {
  enlist();
  inner_->start();
}

bool CountedOperation::advance() {
  if (!inner_->test()) return false;
  const bool was_cancelled = std::exchange(completion, inner_->completion).is_cancelled;
  // A send that was done has been counted.
  if (!place_ && check_state != nullptr && completion.is_cancelled && !was_cancelled)
    check_state->messages.finish(halves, completion);
  if (place_ && check_state != nullptr) {
    progress::Completion seen = completion;
    // The status of the MPI's own send, or of MPICH's MPI_Isendrecv, may hold anything.
    seen.is_cancelled &= may_be_cancelled_;
    seen.has_message &= !halves.send;
    check_state->messages.finish(halves, seen);
  }
  delist();
  return true;
}

Result CountedOperation::cancel() {
  may_be_cancelled_ = true;
  for (const auto& half : {halves.receive, halves.send}) {
    if (half && check_state != nullptr) check_state->messages.history.end(half->event);
  }
  return cancel_through(*inner_);
}

void CountedOperation::dispose() {
  const Lock lock(runtime->progress);
  delist();
  delete this;
}

bool CheckedMessages::has_history() {
  if (runtime->progress.is_threaded() && std::exchange(only_thread_, &own_thread_state) != &own_thread_state &&
      !history.events.empty())
    history.end(0);
  return history.is_open();
}

void CheckedMessages::start(Halves& halves) {
  if (halves.send) halves.send->need.number = traffic.add_send(halves.send->need);
  for (std::optional<Halves::Half>* half : {&halves.receive, &halves.send}) {
    if (*half) (*half)->event = has_history() ? history.add((*half)->need) : check::History::unrecorded;
  }
}

void CheckedMessages::await(const Halves& halves) {
  if (!has_history()) return;
  if (halves.receive) history.add_wait(halves.receive->event);
  if (halves.send) history.add_wait(halves.send->event);
}

void CheckedMessages::add_collective(const check::Record& call) {
  if (has_history()) history.add(need_of(call));
}

void CheckedMessages::finish(const Halves& halves, const progress::Completion& completion) {
  const bool is_truncated =
      completion.result != Result::ok && class_of(error_code_of(completion.result)) == abi.err_truncate;
  if (completion.result != Result::ok && !is_truncated) return give_up();
  if (completion.is_cancelled && !halves.receive) traffic.cancel_send(halves.send->need);
  if (completion.is_cancelled || !halves.receive) return;

  Need message = halves.receive->need;
  const bool has_status = completion.has_message && !is_truncated;
  if (message.has_wildcard() && !has_status) return give_up();
  if (message.peer == check::any) message.peer = halves.sources->peers[completion.source];
  if (message.tag == check::any) message.tag = completion.tag;
  const bool is_whole = has_status && (halves.element_bytes == 0 || completion.bytes % halves.element_bytes == 0);
  if (!is_whole || completion.bytes == 0) message.amount = {};
  traffic.add_receive(message);
}

std::vector<Need> CheckedMessages::settle() {
  // An error handler may add to them, and one that ends gives its place to the last.
  for (std::size_t left = active.size(); left > 0; left = std::min(left - 1, active.size())) active[left - 1]->test();
  std::vector<Need> receives;
  for (const CountedOperation* operation : active) {
    if (operation->halves.receive) receives.push_back(operation->halves.receive->need);
  }
  return receives;
}

void CheckedMessages::give_up() {
  traffic.give_up();
  history.end(0);
}

Result check_message(DecodedCall& call, ThreadState& thread, bool is_in_destructor) {
  const Signature& at = call.signature;
  if (at.comm < 0 || call.function == Function::Iprobe) return stage_call(call);
  CheckedMessages& messages = check_state->messages;
  const std::shared_ptr<CheckedComm>* checked = check_state->comms.find_for_messages(call.comm);
  if (checked == nullptr ? is_in_destructor : is_revoked(call.comm)) {
    const Lock lock(runtime->progress);
    messages.give_up();
    checked = nullptr;
  }
  if (checked == nullptr) return stage_call(call);

  call.decode();
  const auto is_given = [&](int position) { return position < 0 || call.words[position] != 0; };
  Halves halves;
  if (call.mistake != Result::ok || !call.has_valid_results() || !is_given(at.flag) || !is_given(at.message) ||
      !read_halves(call, *checked, thread.site, halves) || (!halves.send && !halves.receive))
    return stage_call(call);
  if (at.request < 0) return run_to_its_end(call, thread, halves);

  if (const Result result = stage_call(call); result != Result::ok) return result;
  const Lock lock(runtime->progress);
  call.operation.reset(new CountedOperation(std::move(halves), take_operation(call), at.mode));
  return Result::ok;
}

Result check_completion(DecodedCall& call, ThreadState& thread) {
  const Signature& at = call.signature;
  if (at.mode != Mode::blocking || call.words[at.handles] == 0 || runtime->requests.is_idle()) return stage_call(call);
  CallWait& wait = *thread.wait;
  wait.requests = call.handles<RequestHandle>(at.handles);
  wait.request_count = at.incount >= 0 ? call.integer(at.incount) : 1;
  wait.until = at.indices >= 0 ? check::Wait::Until::one : check::Wait::Until::all;
  CheckedMessages& messages = check_state->messages;
  for (int index = 0; index < wait.request_count && at.indices < 0; ++index) {
    const Request* request = runtime->requests.find(wait.requests[index]);
    if (request == nullptr) continue;
    const Lock lock(runtime->progress);
    if (!messages.history.is_open()) break;
    const auto* counted = dynamic_cast<const CountedOperation*>(request->operation.get());
    if (counted != nullptr && request->is_started()) messages.await(counted->halves);
  }
  return stage_call(call);
}

}  // namespace tutti::mpi
