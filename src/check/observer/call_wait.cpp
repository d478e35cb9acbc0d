#include "check/observer/call_wait.hpp"

#include "check/observer/record.hpp"
#include "check/observer/vote.hpp"

namespace tutti::mpi {
namespace {

using Until = check::Wait::Until;

/// Other requests may end during a wait, and change the counts.
constexpr std::chrono::milliseconds showing_period(500);
/// With more counts than this, showing them before each call would slow the program down.
constexpr std::size_t most_counts_shown_at_once = 256;

}  // namespace

void CallWait::poll() {
  ThreadState& thread = own_thread_state;
  check::PendingWait* pending_wait = &thread.pending_wait;
  if (CallWait* wait = thread.wait; wait != nullptr && signatures[wait->site_.function].mode == Mode::blocking) {
    const check::Clock::time_point now = check::Clock::now();
    if (!wait->polling_) wait->polling_.emplace(now + check::ripe_wait).call.site = wait->site_;
    Polling& polling = *wait->polling_;
    if (now >= polling.next_showing) {
      polling.next_showing = now + showing_period;
      wait->show(now - check::ripe_wait, true);
    }
    if (pending_wait->call == nullptr) pending_wait = &polling.pending_wait;
  }
  check_state->checker.poll(pending_wait);
}

void CallWait::show_now() {
  const progress::Progress::Lock lock(runtime->progress);
  const CheckedMessages& messages = check_state->messages;
  if (messages.traffic.size() + messages.active.size() <= most_counts_shown_at_once) show(check::Clock::now(), false);
}

void CallWait::show(check::Clock::time_point start, bool with_callers) {
  if (until != Until::finalize && !check_state->checker.is_only_thread()) return;
  check::Wait wait = describe();
  // An error handler has made a call meanwhile.
  if (thread_.wait != this) return;
  if (with_callers) wait.head.callers = check_state->journal_writer.callers_of(site_);
  check_state->journal_writer.show(wait, start);
  thread_.shows_wait = true;
}

void CallWait::end_showing() {
  thread_.shows_wait = false;
  if (check_state != nullptr) check_state->journal_writer.end_wait();
}

check::Wait CallWait::describe() const {
  const progress::Progress::Lock lock(runtime->progress);
  CheckedMessages& messages = check_state->messages;
  check::Wait wait{{.site = site_, .until = until}, {needs.begin(), needs.end()}, messages.settle()};
  if (halves != nullptr) {
    wait.head.until = Until::both;
    for (const auto& half : {halves->receive, halves->send}) {
      if (half) wait.needs.push_back(half->need);
    }
    if (halves->receive && signatures[site_.function].kind == Kind::message) wait.pending.push_back(wait.needs.front());
  }
  if (!add_requests(wait)) {
    wait.head.until = Until::unknown;
    wait.needs.clear();
  }
  check_state->objects.add_held_locks(wait);
  messages.traffic.describe(wait);
  return wait;
}

/// False if the call may end whatever the other ranks do.
bool CallWait::add_requests(check::Wait& wait) const {
  for (int index = 0; index < request_count; ++index) {
    if (requests[index] == abi.null_request) continue;
    const Request* request = runtime->requests.find(requests[index]);
    // A generalized request's callback may even send a message.
    if (request == nullptr) return false;
    if (!request->is_started()) continue;

    const progress::Operation* operation = request->operation.get();
    const std::size_t known = wait.needs.size();
    if (operation->state == progress::Operation::State::active) {
      if (const auto* checked = dynamic_cast<const CheckedOperation*>(operation))
        wait.needs.push_back(need_of(checked->call()));
      if (const auto* counted = dynamic_cast<const CountedOperation*>(operation);
          counted != nullptr && !counted->may_be_cancelled()) {
        const check::Need& need = (counted->halves.receive ? counted->halves.receive : counted->halves.send)->need;
        if (!need.is_buffered) wait.needs.push_back(need);
      }
    }
    if (until == Until::one && wait.needs.size() == known) return false;
  }
  return true;
}

}  // namespace tutti::mpi
