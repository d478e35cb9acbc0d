// A local sender wakes a sleeping rank. Nothing else can, so the rank also looks at intervals that grow while it is
// idle. That time runs on from call to call, since a server's calls may be short.
#include "mpi/binding/timed_wait.hpp"

#include <sys/eventfd.h>

#include <cmath>

#include "mpi/binding/dispatch.hpp"
#include "mpi/runtime/node_messages.hpp"

namespace tutti::mpi {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Lock = progress::Progress::Lock;

/// About what a sleep and a waking cost.
constexpr Clock::duration polling_time = 50us;
constexpr Clock::duration longest_pause = 20ms;
/// A pause is this fraction of the idle time, which bounds the delay that it adds.
constexpr int pause_fraction = 16;
/// Decades, and yet far from overflow.
constexpr double longest_limit_seconds = 1e9;

/// One thread's calls since the last that had a result.
struct Idling {
  bool has_begun = false;
  Clock::time_point since;
  /// When the program has last had the chance to send something whose answer it now awaits.
  Clock::time_point last_interruption;
  // For an event loop:
  Clock::duration pause{};
  Clock::time_point next_look;
};

thread_local constinit Idling idling;
std::atomic<int> event_file = -1;

/// Whether all that can complete one of the requests is a record in this rank's queues.
bool awaits_only_records(Handles<RequestHandle> requests, int count) {
  if (node_messages == nullptr || runtime->progress.needs_polling()) return false;
  const Lock lock(runtime->progress);
  for (int index = 0; index < count; ++index) {
    if (requests[index] == abi.null_request) continue;
    const Request* request = runtime->requests.find(requests[index]);
    if (request == nullptr || !request->operation) return false;
    if (request->is_started() && !(request->operation->is_passive && request->operation->may_receive())) return false;
  }
  return !node_messages->endpoint.has_chores();
}

/// Polls the MPI after a pause that no sender has ended. A long message needs many polls.
bool has_mpi_work() {
  return runtime != nullptr && Waiter({.poll_mpi = [] { runtime->progress.poll_mpi(); }}).has_mpi_work();
}

/// How long to sleep after a test in vain.
Clock::duration pause_for(Handles<RequestHandle> requests, int count) {
  const Clock::time_point now = Clock::now();
  const Clock::duration idle = now - idling.since;
  if (idle < polling_time) return {};
  if (awaits_only_records(requests, count)) return std::min(4 * idle, longest_pause);
  return std::min({idle / pause_fraction, now - idling.last_interruption, longest_pause});
}

/// Makes the descriptor unreadable until the next record comes. Returns whether it was readable.
bool rearm_descriptor() {
  const int file = event_file.load();
  if (file < 0) return false;
  eventfd_t wakings = 0;
  eventfd_read(file, &wakings);
  if (node_messages != nullptr) node_messages->endpoint.signal_next_record(file);
  return wakings > 0;
}

/// Returns whether a sender has ended it.
bool sleep_for(Clock::duration length) {
  if (node_messages != nullptr) return node_messages->endpoint.sleep_as_announced(length);
  std::this_thread::sleep_for(length);
  return false;
}

/// One turn of an event loop.
void look_once(Handles<RequestHandle> requests, int count, Clock::time_point now, FunctionRef<bool()> has_result) {
  const bool is_woken = rearm_descriptor();
  if (is_woken) idling.since = now;
  if (now < idling.next_look) idling.last_interruption = now;
  const bool is_busy = !is_woken && now >= idling.next_look && now - idling.since > polling_time && has_mpi_work();
  if (has_result()) return;
  idling.pause = is_busy ? 0s : pause_for(requests, count);
  idling.next_look = now + idling.pause;
}

void wait_until(Handles<RequestHandle> requests, int count, Clock::time_point deadline,
                FunctionRef<bool()> has_result) {
  for (bool is_busy = false;;) {
    const Clock::duration pause = is_busy ? 0s : pause_for(requests, count);
    if (pause > 0s && node_messages != nullptr) node_messages->endpoint.announce_sleep();
    if (has_result()) return;
    const Clock::duration left = deadline - Clock::now();
    if (left <= 0s) return;
    if (pause == 0s && !is_busy) {
      sched_yield();
    } else if (!is_busy && sleep_for(std::min(left, pause))) {
      idling.since = Clock::now();
    } else {
      is_busy = has_mpi_work();
    }
  }
}

}  // namespace

void keep_sends_cancellable() {
  if (node_messages == nullptr) return;
  const Lock lock(runtime->progress);
  node_messages->endpoint.keep_sends_cancellable();
}

int timed_waitsome(int incount, void* requests, double seconds, int* outcount, int* indices, void* statuses) {
  if (std::isnan(seconds) || outcount == nullptr) return abi.err_arg;
  keep_sends_cancellable();
  const Handles<RequestHandle> handles(requests);
  const Caller caller{__builtin_return_address(0), __builtin_dwarf_cfa()};
  const auto word = [](const void* pointer) { return reinterpret_cast<Word>(pointer); };
  const Words words{static_cast<Word>(incount), word(requests), word(outcount), word(indices), word(statuses)};
  int code = success;
  const auto has_result = [&] {
    // An MPI may leave it alone if it refuses the call.
    *outcount = abi.undefined;
    code = runtime != nullptr ? dispatch(symbol_of(Function::Testsome), words, caller)
                              : native.Testsome(incount, handles, outcount, indices, Statuses(statuses));
    if (code == success && *outcount == 0) return false;
    idling = {};
    return true;
  };

  const Clock::time_point start = Clock::now();
  if (!std::exchange(idling.has_begun, true)) idling.since = idling.last_interruption = start;
  if (seconds == 0) {
    look_once(handles, incount, start, has_result);
  } else {
    idling.last_interruption = start;
    const std::chrono::duration<double> limit(seconds < 0 ? longest_limit_seconds
                                                          : std::min(seconds, longest_limit_seconds));
    wait_until(handles, incount, start + std::chrono::ceil<Clock::duration>(limit), has_result);
  }
  return code;
}

int event_descriptor() {
  static const int file = [] {
    const int made = eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK);
    if (made < 0) throw_errno("tutti_wait_descriptor cannot make a descriptor");
    keep_sends_cancellable();
    return event_file = made;
  }();
  return file;
}

double seconds_until_next_look() { return std::chrono::duration<double>(idling.pause).count(); }

}  // namespace tutti::mpi
