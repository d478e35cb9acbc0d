#include "check/checker.hpp"

#include "base/quiet_thread.hpp"

#include <unistd.h>

#include <bit>
#include <cstdio>
#include <utility>

namespace tutti::check {
namespace {

using namespace std::chrono_literals;
using Purpose = Collector::Purpose;

constexpr auto monitor_period = 200ms;
/// How long the monitor thread waits for a rank to act on its alarm. If none does, none is in a collective, and the
/// thread reports by itself.
constexpr auto alarm_timeout = 1s;
constexpr auto service_period = 1ms;
/// A wait that lasts this long is recorded in the journal as a Stall.
constexpr auto stall_after = 50ms;
constexpr auto first_query_after = 2s;
/// The time that the other ranks get to record their calls after the fingerprints of a call have differed.
constexpr auto settling_time = 200ms;
/// A rank that begins to wait this much later than those of a deadlock is still named in its report.
constexpr auto follower_time = 600ms;
constexpr auto routine_timeout = 250ms;
constexpr auto hang_timeout = 500ms;
constexpr auto error_timeout = 2s;
/// A launcher may drop output that is still on its way when the job ends.
constexpr auto output_time = 100ms;

/// For an error that has left the journals before its report.
constexpr const char* passed_error = "ranks have made different collective calls";

/// A delay that grows with the rank, so that a low rank mostly queries or reports before the others need to.
Clock::duration stagger(int rank, Clock::duration unit) { return std::bit_width(static_cast<unsigned>(rank)) * unit; }

void print(const std::string& report) {
  for (std::size_t at = 0; at < report.size();) {
    const ssize_t bytes = TEMP_FAILURE_RETRY(write(STDERR_FILENO, report.data() + at, report.size() - at));
    if (bytes <= 0) return;
    at += bytes;
  }
}

/// Flushes the program's stdout, unless another thread holds its lock.
void flush_output() {
  if (ftrylockfile(stdout) != 0) return;
  std::fflush(stdout);
  funlockfile(stdout);
}

}  // namespace

Checker::Checker(const NodeJournals& node_journals, JournalWriter& journal_writer, Transport& transport,
                 Options options)
    : node_journals_(node_journals),
      journal_writer_(journal_writer),
      collector_(node_journals, transport, options.job_size),
      options_(std::move(options)) {}

void Checker::open() {
  if (!node_journals_.is_first()) return;
  monitor_ = start_quiet_thread([this] { monitor(); });
}

void Checker::close() {
  if (!monitor_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
  }
  closed_.notify_one();
  monitor_.join();
}

void Checker::monitor() {
  std::unique_lock lock(mutex_);
  const auto sleep = [&](Clock::duration time) { return !closed_.wait_for(lock, time, [&] { return is_closed_; }); };
  std::uint64_t compared_version = 0;
  while (sleep(monitor_period)) {
    std::uint64_t version = 0;
    for (const Journal& journal : node_journals_.journals()) version += journal.version();
    if (std::exchange(compared_version, version) == version) continue;
    const std::vector<Snapshot> snapshots = node_journals_.snapshots();
    const std::optional<Finding> finding = compare(snapshots);
    if (!finding) continue;
    if (finding->kind == Finding::Kind::deadlock) std::this_thread::sleep_for(follower_time);
    node_journals_.head().alarm = true;
    std::this_thread::sleep_for(alarm_timeout);
    let_lower_nodes_go_first();
    if (!node_journals_.head().error_report.take(1, node_journals_.rank())) return;
    const std::vector<Snapshot> later = node_journals_.snapshots();
    print_finding(compare(later).value_or(*finding));
    _exit(stopped_status);
  }
}

void Checker::poll(PendingWait* pending_wait) {
  const Clock::time_point now = Clock::now();
  const bool waits = pending_wait != nullptr && pending_wait->call != nullptr;
  if (now >= next_service_.load(std::memory_order_relaxed)) {
    next_service_.store(now + service_period, std::memory_order_relaxed);
    collector_.serve();
    if (node_journals_.head().alarm) stop_job(waits ? *pending_wait->call : Record{}, passed_error);
  }
  if (!waits) return;
  if (pending_wait->start == Clock::time_point{}) {
    pending_wait->start = now;
    pending_wait->next_query = first_query_after + stagger(node_journals_.rank(), 50ms);
  }
  const Clock::duration waited = now - pending_wait->start;
  if (waited < stall_after) return;
  if (pending_wait->blocks && !std::exchange(pending_wait->is_shown, true))
    journal_writer_.stall(*pending_wait->call, options_.is_only_thread());
  if (waited >= pending_wait->next_query && collector_.spans_nodes()) query_other_nodes(*pending_wait, waited);
  if (pending_wait->blocks && options_.hang_after > 0s) warn_of_hang(*pending_wait, waited);
}

void Checker::query_other_nodes(PendingWait& pending_wait, Clock::duration waited) {
  pending_wait.next_query = 2 * waited;
  if (node_journals_.head().last_query.load() > pending_wait.start + waited / 2) return;
  if (compare(collector_.gather(Purpose::routine, routine_timeout).value())) stop_job(*pending_wait.call, passed_error);
}

/// One warning covers all waits that have begun by then. The next warning needs a wait twice as long.
void Checker::warn_of_hang(const PendingWait& pending_wait, Clock::duration waited) {
  NodeJournals::Head& head = node_journals_.head();
  const std::uint32_t reports = head.hang_report.round();
  const std::chrono::seconds limit = options_.hang_after * (1 << std::min(reports, 12U));
  if (waited < limit + stagger(node_journals_.rank(), 10ms) || pending_wait.start <= head.last_hang_report.load() ||
      !head.hang_report.take(reports + 1, node_journals_.rank()))
    return;
  head.last_hang_report = Clock::now();
  const std::optional<std::vector<Snapshot>> snapshots = collector_.gather(Purpose::hang_report, hang_timeout);
  if (!snapshots) return;
  if (compare(*snapshots)) stop_job(*pending_wait.call, passed_error);
  print(report_hang({*pending_wait.call, pending_wait.members, limit}, *snapshots, options_.vocabulary));
}

void Checker::stop_job(const Record& call, const std::string& cause) {
  if (call.comm != 0) journal_writer_.stall(call, options_.is_only_thread());
  flush_output();
  if (!node_journals_.head().error_report.take(1, node_journals_.rank())) wait_for_abort(true);
  for (const Clock::time_point end = Clock::now() + settling_time; Clock::now() < end;) {
    collector_.serve();
    std::this_thread::sleep_for(service_period);
  }
  const std::optional<std::vector<Snapshot>> snapshots = collector_.gather(Purpose::error_report, error_timeout);
  if (!snapshots) wait_for_abort(true);
  const Snapshot own = node_journals_.own().take_snapshot();
  Finding fallback{Finding::Kind::other, {}, cause};
  if (call.comm != 0) fallback.participants.push_back({&own, call});
  print_finding(compare(*snapshots).value_or(fallback));
  options_.abort();
  _exit(stopped_status);
}

void Checker::stop_job_alone(const std::string& cause, std::vector<Participant> participants) {
  flush_output();
  const Snapshot own = node_journals_.own().take_snapshot();
  for (Participant& participant : participants) participant.snapshot = &own;
  let_lower_nodes_go_first();
  if (!node_journals_.head().error_report.take(1, node_journals_.rank())) wait_for_abort(false);
  print_finding({Finding::Kind::other, std::move(participants), cause});
  options_.abort();
  _exit(stopped_status);
}

/// Without messages the nodes cannot agree on which reports. So each sleeps by its number, which gives the launcher
/// time to end the job after a lower node's report.
void Checker::let_lower_nodes_go_first() const {
  constexpr int nodes_with_own_turns = 8;
  const int node = node_journals_.head().node;
  std::this_thread::sleep_for(std::min(node, nodes_with_own_turns) * 2s + stagger(node / nodes_with_own_turns, 2s));
}

void Checker::wait_for_abort(bool serves) {
  for (;; std::this_thread::sleep_for(service_period)) {
    if (serves) collector_.serve();
  }
}

void Checker::warn(std::span<const Notice> notices) const {
  if (!notices.empty()) print(report_notices(notices, options_.vocabulary));
}

void Checker::print_finding(const Finding& finding) const {
  print(report_error(finding, options_.vocabulary) + "tutti: stopping the job\n");
  std::this_thread::sleep_for(output_time);
}

}  // namespace tutti::check
