#include "check/observer/objects.hpp"

#include "check/observer/call_wait.hpp"
#include "check/observer/state.hpp"
#include "gpu/staging/devices.hpp"
#include "native/merging.hpp"

namespace tutti::mpi {
namespace {

using check::Need;
using ProgressLock = progress::Progress::Lock;

enum class Role : std::uint8_t { none, collective, active_target, passive_target };

constexpr Role role_of(Function function) {
  using enum Function;
  switch (function) {
    case Win_fence:
    case Win_free:
    case Win_set_info:
    case File_close:
    case File_set_size:
    case File_preallocate:
    case File_set_info:
    case File_set_view:
    case File_set_atomicity:
    case File_sync:
    case File_seek_shared:
    case File_read_all:
    case File_read_at_all:
    case File_read_ordered:
    case File_write_all:
    case File_write_at_all:
    case File_write_ordered:
      return Role::collective;
    case Win_post:
    case Win_start:
    case Win_complete:
    case Win_wait:
    case Win_test:
      return Role::active_target;
    case Win_lock:
    case Win_lock_all:
    case Win_unlock:
    case Win_unlock_all:
    case Win_flush:
    case Win_flush_all:
    case Win_flush_local:
    case Win_flush_local_all:
      return Role::passive_target;
    default:
      return Role::none;
  }
}

/// Of a window or a file. MPICH's files are pointers, of which this keeps the lower half.
Word handle_of(const DecodedCall& call) {
  const Signature& at = call.signature;
  if (at.object >= 0) return call.handle<WinHandle>(at.object).word;
  return call.words[at.object_pointer] != 0 ? call.handles<WinHandle>(at.object_pointer)[0].word : 0;
}

/// A dissemination barrier, which needs no communicator of the object's own. Two objects seldom share a tag, and then
/// only let a rank pass early.
void meet(const CheckedComm& checked) {
  constexpr int tags = 32000;
  const int tag = merging_tag + 1 + static_cast<int>(checked.id % tags);
  const int size = checked.size;
  for (int distance = 1; distance < size; distance *= 2) {
    std::array<RequestHandle, 2> requests;
    require(native.Irecv(nullptr, 0, abi.byte_type, checked.peers[(checked.rank + size - distance) % size], tag,
                         check_state->second_world, requests.data()),
            "MPI_Irecv");
    require(native.Isend(nullptr, 0, abi.byte_type, checked.peers[(checked.rank + distance) % size], tag,
                         check_state->second_world, &requests[1]),
            "MPI_Isend");
    for (RequestHandle& request : requests) runtime->progress.wait_until(false, [&] { return has_ended(request); });
  }
}

void arrive(CheckedComm& checked, ThreadState& thread) {
  checked.position.last.advance({.site = thread.site, .op = check::any_call});
  checked.publish();
  {
    const ProgressLock lock(runtime->progress);
    check_state->messages.add_collective(checked.position.last);
  }
  begin_wait(thread, checked, checked.position.last);
  meet(checked);
  check_state->checker.release(thread.pending_wait);
}

/// What each member of the call's group sends this rank.
std::vector<Need> signals_from_group(const DecodedCall& call, const CheckedComm& window, int tag) {
  std::vector<Need> needs;
  for (const int peer : check_state->comms.job_ranks_of(call.handle<GroupHandle>(0)))
    needs.push_back({.kind = Need::Kind::receive, .comm = window.id, .peer = peer, .tag = tag});
  return needs;
}

void count_answers(std::span<const Need> signals, int tag) {
  const ProgressLock lock(runtime->progress);
  for (const Need& signal : signals)
    check_state->messages.traffic.add_send({.comm = signal.comm, .peer = signal.peer, .tag = tag});
}

void count_receipt(std::vector<Need>& signals) {
  const ProgressLock lock(runtime->progress);
  for (const Need& signal : std::exchange(signals, {})) check_state->messages.traffic.add_receive(signal);
}

void set_needs(ThreadState& thread, std::span<Need> needs) {
  for (Need& need : needs) need.site = thread.site;
  thread.wait->needs = needs;
  thread.wait->until = check::Wait::Until::all;
}

}  // namespace

void CheckedObjects::open(const DecodedCall& call, const CheckedComm& parent, check::Site maker) {
  auto object = std::make_shared<Object>(Object{check_state->comms.open_object(parent, maker)});
  const ProgressLock lock(runtime->progress);
  objects_[{call.signature.kind, handle_of(call)}] = std::move(object);
}

Result CheckedObjects::synchronize_actively(DecodedCall& call, ThreadState& thread, Object& window) {
  using enum Function;
  if (call.function == Win_start || call.function == Win_complete) {
    if (call.function == Win_start) window.posts = signals_from_group(call, *window.checked, check::post_tag);
    if (call.function == Win_complete) count_answers(window.posts, check::complete_tag);
    set_needs(thread, window.posts);
    thread.wait->show_now();
    const Result result = stage_call(call);
    if (call.function == Win_complete) count_receipt(window.posts);
    return result;
  }
  if (call.function == Win_post) {
    const Result result = stage_call(call);
    if (result != Result::ok) return result;
    window.completions = signals_from_group(call, *window.checked, check::complete_tag);
    count_answers(window.completions, check::post_tag);
    return result;
  }
  int has_ended = 0;
  Result result = Result::ok;
  if (call.function == Win_test || window.completions.empty()) {
    result = stage_call(call);
    has_ended = result == Result::ok && (call.function == Win_wait || *call.pointer<int>(call.signature.flag) != 0);
  } else {
    set_needs(thread, window.completions);
    runtime->progress.wait_until(false, [&] {
      result = result_of(native.Win_test(call.handle<WinHandle>(0), &has_ended));
      return result != Result::ok || has_ended != 0;
    });
  }
  if (has_ended != 0) count_receipt(window.completions);
  return result;
}

Result CheckedObjects::synchronize_passively(DecodedCall& call, ThreadState& thread, Object& window) {
  using enum Function;
  const Function function = call.function;
  const CheckedComm& checked = *window.checked;
  const bool has_target =
      function == Win_lock || function == Win_unlock || function == Win_flush || function == Win_flush_local;
  const int rank = has_target ? call.integer(function == Win_lock ? 1 : 0) : 0;
  if (rank < 0 || rank >= checked.size) return stage_call(call);
  const int target = has_target ? checked.peers[rank] : check::any;
  const auto is_concerned = [&](const Need& held) { return !has_target || held.peer == target; };

  const bool opens = function == Win_lock || function == Win_lock_all;
  std::vector<Need> wanted;
  if (opens) {
    const bool is_exclusive = function == Win_lock && call.integer(0) == abi.lock_exclusive;
    wanted.push_back({.kind = is_exclusive ? Need::Kind::exclusive_lock : Need::Kind::shared_lock,
                      .is_sure = true,
                      .members = checked.size,
                      .comm = checked.id,
                      .peer = target});
  } else {
    const ProgressLock lock(runtime->progress);
    for (const Need& held : window.locks) {
      if (is_concerned(held) && !held.is_sure) wanted.push_back(held);
    }
  }
  set_needs(thread, wanted);
  if (!wanted.empty()) thread.wait->show_now();
  const Result result = stage_call(call);
  if (result != Result::ok) return result;

  const ProgressLock lock(runtime->progress);
  if (opens) {
    window.locks.emplace_back(wanted.front()).is_sure = has_target && rank == checked.rank;
  } else if (function == Win_unlock || function == Win_unlock_all) {
    std::erase_if(window.locks, is_concerned);
  } else {
    for (Need& held : window.locks) held.is_sure |= is_concerned(held);
  }
  return result;
}

Result CheckedObjects::check(DecodedCall& call, ThreadState& thread) {
  const Role role = role_of(call.function);
  if (role == Role::none) return stage_call(call);
  const Key key(call.signature.kind, handle_of(call));
  const bool frees = call.signature.object_pointer >= 0;
  std::shared_ptr<Object> object;
  if (const ProgressLock lock(runtime->progress); objects_.contains(key)) object = objects_[key];
  if (!object) return stage_call(call);
  if (role == Role::active_target) return synchronize_actively(call, thread, *object);
  if (role == Role::passive_target) return synchronize_passively(call, thread, *object);

  // An invalid call is the MPI's to report, and other ranks need not make it.
  call.decode();
  if (call.mistake != Result::ok) return stage_call(call);
  arrive(*object->checked, thread);
  const Result result = stage_call(call);
  if (!frees || result != Result::ok) return result;
  check_state->comms.close(*object->checked, thread.site);
  const ProgressLock lock(runtime->progress);
  // Another thread may have got the handle by now.
  if (objects_[key] == object) objects_.erase(key);
  return result;
}

void CheckedObjects::add_held_locks(check::Wait& wait) const {
  for (const auto& [key, object] : objects_) {
    for (const Need& held : object->locks) {
      const auto is_it = [&](const Need& need) {
        return need.kind == held.kind && need.comm == held.comm && need.peer == held.peer;
      };
      if (std::ranges::none_of(wait.needs, is_it)) wait.pending.push_back(held);
    }
  }
}

}  // namespace tutti::mpi
