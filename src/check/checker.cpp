#include "check/checker.hpp"

#include "base/quiet_thread.hpp"

#include <unistd.h>

#include <bit>
#include <cstdio>
#include <utility>

namespace tutti::check {
namespace {

using namespace std::chrono_literals;
using Purpose = Inquiry::Purpose;

constexpr auto watch_period = 200ms;
/// If no rank has taken up the watcher's alarm by then, none is in a collective.
constexpr auto alarm_patience = 1s;
constexpr auto service_period = 1ms;
/// A wait counts as a stall after this.
constexpr auto stall_after = 50ms;
constexpr auto first_inquiry_after = 2s;
/// In this time the other ranks of a failed vote show their calls.
constexpr auto settling_time = 200ms;
constexpr auto routine_patience = 250ms;
constexpr auto hang_patience = 500ms;
constexpr auto error_patience = 2s;
/// A launcher may drop output that is still on its way when the job ends.
constexpr auto output_time = 100ms;

/// Low ranks act first, which mostly spares the others the trouble.
Clock::duration stagger(int rank, Clock::duration unit) { return std::bit_width(static_cast<unsigned>(rank)) * unit; }

void print(const std::string& report) {
  for (std::size_t at = 0; at < report.size();) {
    const ssize_t bytes = TEMP_FAILURE_RETRY(write(STDERR_FILENO, report.data() + at, report.size() - at));
    if (bytes <= 0) return;
    at += bytes;
  }
}

/// Shows what the program has printed so far, unless another of its threads is at that.
void flush_output() {
  if (ftrylockfile(stdout) != 0) return;
  std::fflush(stdout);
  funlockfile(stdout);
}

}  // namespace

Court::Court(const Archive& archive, Scribe& scribe, Post& post, Options options)
    : archive_(archive), scribe_(scribe), inquiry_(archive, post, options.job_size), options_(std::move(options)) {}

void Court::open() {
  if (!archive_.is_first()) return;
  watcher_ = start_quiet_thread([this] { watch(); });
}

void Court::adjourn() {
  if (!watcher_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    is_adjourned_ = true;
  }
  adjourned_.notify_one();
  watcher_.join();
}

void Court::watch() {
  std::unique_lock lock(mutex_);
  const auto sleep = [&](Clock::duration time) {
    return !adjourned_.wait_for(lock, time, [&] { return is_adjourned_; });
  };
  std::uint64_t judged = 0;
  while (sleep(watch_period)) {
    std::uint64_t news = 0;
    for (const Journal& journal : archive_.journals()) news += journal.records + journal.stall.version();
    if (std::exchange(judged, news) == news) continue;
    const std::vector<Testimony> testimonies = archive_.testimonies();
    const std::optional<Finding> finding = judge(testimonies);
    if (!finding) continue;
    archive_.head().alarm = true;
    std::this_thread::sleep_for(alarm_patience);
    let_lower_nodes_go_first();
    if (!archive_.head().error_report.take(1, archive_.rank())) return;
    pronounce(*finding);
    _exit(stopped_status);
  }
}

void Court::attend(Vigil* vigil) {
  const Clock::time_point now = Clock::now();
  const bool waits = vigil != nullptr && vigil->call != nullptr;
  if (now >= next_service_.load(std::memory_order_relaxed)) {
    next_service_.store(now + service_period, std::memory_order_relaxed);
    inquiry_.serve();
    if (archive_.head().alarm) prosecute(waits ? *vigil->call : Record{}, "ranks have made different collective calls");
  }
  if (!waits) return;
  if (vigil->start == Clock::time_point{}) {
    vigil->start = now;
    vigil->next_inquiry = first_inquiry_after + stagger(archive_.rank(), 50ms);
  }
  const Clock::duration waited = now - vigil->start;
  if (waited < stall_after) return;
  if (vigil->blocks && !std::exchange(vigil->is_shown, true)) scribe_.stall(*vigil->call, options_.is_only_thread());
  if (waited >= vigil->next_inquiry && inquiry_.spans_nodes()) look_abroad(*vigil, waited);
  if (vigil->blocks && options_.hang_after > 0s) tell_of_hang(*vigil, waited);
}

void Court::look_abroad(Vigil& vigil, Clock::duration waited) {
  vigil.next_inquiry = 2 * waited;
  if (archive_.head().last_inquiry.load() > vigil.start + waited / 2) return;
  if (judge(inquiry_.gather(Purpose::routine, routine_patience).value()))
    prosecute(*vigil.call, "ranks have made different collective calls");
}

/// A report covers all waits that have begun by then, and the next one takes a wait twice as long.
void Court::tell_of_hang(const Vigil& vigil, Clock::duration waited) {
  Archive::Head& head = archive_.head();
  const std::uint32_t reports = head.hang_report.round();
  const std::chrono::seconds limit = options_.hang_after * (1 << std::min(reports, 12U));
  if (waited < limit + stagger(archive_.rank(), 10ms) || vigil.start <= head.last_hang_report.load() ||
      !head.hang_report.take(reports + 1, archive_.rank()))
    return;
  head.last_hang_report = Clock::now();
  const std::optional<std::vector<Testimony>> testimonies = inquiry_.gather(Purpose::hang_report, hang_patience);
  if (!testimonies) return;
  if (judge(*testimonies)) prosecute(*vigil.call, "ranks have made different collective calls");
  print(report_hang({*vigil.call, vigil.members, limit}, *testimonies, options_.vocabulary));
}

void Court::prosecute(const Record& call, const std::string& cause) {
  if (call.comm != 0) scribe_.stall(call, options_.is_only_thread());
  flush_output();
  if (!archive_.head().error_report.take(1, archive_.rank())) stand_by(true);
  for (const Clock::time_point end = Clock::now() + settling_time; Clock::now() < end;) {
    inquiry_.serve();
    std::this_thread::sleep_for(service_period);
  }
  const std::optional<std::vector<Testimony>> testimonies = inquiry_.gather(Purpose::error_report, error_patience);
  if (!testimonies) stand_by(true);
  const Testimony own = archive_.own().testify();
  Finding fallback{Finding::Kind::other, {}, cause};
  if (call.comm != 0) fallback.parties.push_back({&own, call});
  pronounce(judge(*testimonies).value_or(fallback));
  options_.abort();
  _exit(stopped_status);
}

void Court::denounce(const std::string& cause, std::vector<Party> parties) {
  flush_output();
  const Testimony own = archive_.own().testify();
  for (Party& party : parties) party.witness = &own;
  let_lower_nodes_go_first();
  if (!archive_.head().error_report.take(1, archive_.rank())) stand_by(false);
  pronounce({Finding::Kind::other, std::move(parties), cause});
  options_.abort();
  _exit(stopped_status);
}

/// Without messages nodes cannot agree on who reports, so they give the launcher time to end the job.
void Court::let_lower_nodes_go_first() const {
  constexpr int nodes_with_own_turns = 8;
  const int node = archive_.head().node;
  std::this_thread::sleep_for(std::min(node, nodes_with_own_turns) * 2s + stagger(node / nodes_with_own_turns, 2s));
}

void Court::stand_by(bool serves) {
  for (;; std::this_thread::sleep_for(service_period)) {
    if (serves) inquiry_.serve();
  }
}

void Court::pronounce(const Finding& finding) const {
  print(report_error(finding, options_.vocabulary) + "tutti: stopping the job\n");
  std::this_thread::sleep_for(output_time);
}

}  // namespace tutti::check
