#include "base/waiter.hpp"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "base/long_wait.hpp"

namespace tutti {
namespace {

using namespace std::chrono_literals;

/// On an oversubscribed node most waits end within a few passes through the run queue, and a poll may itself yield.
constexpr unsigned plain_yields = 8;
/// A sleep overshoots by the kernel's timer slack, about 50 us, which is small only beside a wait this long.
constexpr auto sleep_after = 2ms;
constexpr auto longest_sleep = 500us;
/// Sleeps last this fraction of the wait so far, which bounds the delay that they add.
constexpr int sleep_fraction = 64;
/// A yield that takes longer than this gave the CPU to another thread.
constexpr auto lone_yield = 3us;

// No MPI tells whether a poll has found work, but a busy poll takes longer than an idle one. A burst of polls has a few
// rounds, each of a pause, a poll that takes what has come meanwhile, and a second poll that mostly finds nothing.
constexpr int burst_rounds = 3;
constexpr auto burst_pause = 1500ns;
/// Work may make a poll only a quarter plus this much longer than the shortest. So may noise, but not for the first
/// poll of every round.
constexpr auto small_work = 40ns;
/// Noise seldom makes any poll a half plus this much longer than the shortest.
constexpr auto large_work = 300ns;
/// No idle poll takes this long, so it shows work even if all polls of a burst are alike.
constexpr auto surely_busy_poll = 8us;
/// Each burst that finds work puts off sleep by this much. Interrupts look like work, but come less often than that.
constexpr auto awake_per_work = 128us;
constexpr auto longest_awake = 2ms;
/// A peer on another node answers only after a burst has ended, so after this many sleeps the rank stays awake as if it
/// had found work.
constexpr unsigned sleeps_per_probe = 16;

/// Threads that poll at once disturb each other's times.
std::atomic_flag is_timing_polls;

long context_switches() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw + usage.ru_nivcsw;
}

}  // namespace

void Waiter::rest(Backoff& backoff) {
  if (meanwhile != nullptr && (*meanwhile)()) {
    backoff = {};
    return;
  }
  const unsigned unclocked = options_.oversubscribed ? plain_yields : 0;
  const unsigned rests = backoff.rests;
  if (rests <= unclocked) ++backoff.rests;
  if (rests < unclocked) {
    sched_yield();
    return;
  }
  const auto now = Clock::now();
  if (rests == unclocked) backoff.start = now;
  const auto waited = now - backoff.start;
  if (waited > sleep_after && now >= backoff.watchdog_due) {
    backoff.watchdog_due = now + std::min<Clock::duration>(waited, LongWait::period);
    if (watchdog) watchdog();
    if (waited > LongWait::period && show_long_wait != nullptr) {
      LongWait wait;
      if (explain) explain(wait);
      show_long_wait(backoff.start, wait);
    }
  }
  const bool may_sleep = options_.sleeps && waited > sleep_after;
  if (!may_sleep) poll_mpi();
  if (may_sleep && sleeps_now(backoff, now)) {
    const auto length = std::min<Clock::duration>(waited / sleep_fraction, longest_sleep);
    sleep ? sleep(length) : std::this_thread::sleep_for(length);
    if (++backoff.sleeps % sleeps_per_probe == 0 && options_.poll_mpi != nullptr)
      backoff.awake_until = Clock::now() + awake_per_work;
  } else if (options_.oversubscribed) {
    sched_yield();
  } else {
    yield_and_learn();
  }
}

/// Polls the MPI. True if the MPI has been idle for a while.
bool Waiter::sleeps_now(Backoff& backoff, Clock::time_point now) const {
  if (options_.poll_mpi != nullptr && (now < backoff.awake_until ? polls_find_work() : has_mpi_work())) {
    now = Clock::now();
    backoff.awake_until = std::min(std::max(backoff.awake_until, now) + awake_per_work, now + longest_awake);
  }
  return now >= backoff.awake_until;
}

bool Waiter::has_mpi_work() const {
  // Right after a sleep, code that only some polls run is cold, which looks like work once.
  if (!polls_find_work()) return false;
  return polls_find_work();
}

/// Makes a burst of polls. The first poll is not timed, since a system call or a sleep leaves the caches cold.
bool Waiter::polls_find_work() const {
  if (is_timing_polls.test_and_set(std::memory_order_acquire)) {
    poll_mpi();
    return false;
  }
  struct Release {
    ~Release() { is_timing_polls.clear(std::memory_order_release); }
  } const release;

  const long switches = context_switches();
  poll_mpi();
  const auto timed_poll = [&] {
    const auto start = Clock::now();
    poll_mpi();
    return Clock::now() - start;
  };
  auto shortest_first = Clock::duration::max();
  auto shortest = Clock::duration::max();
  auto longest = Clock::duration::zero();
  for (int round = 0; round < burst_rounds; ++round) {
    for (const auto end = Clock::now() + burst_pause; Clock::now() < end;) relax();
    const auto first = timed_poll();
    const auto second = timed_poll();
    shortest_first = std::min(shortest_first, first);
    shortest = std::min({shortest, first, second});
    longest = std::max({longest, first, second});
  }
  const bool shows_work = shortest_first > shortest + shortest / 4 + small_work ||
                          longest > shortest + shortest / 2 + large_work || longest > surely_busy_poll;
  // On an oversubscribed node the MPI's own poll may yield to another waiting rank, which would look like work.
  return shows_work && context_switches() == switches;
}

/// The ranks' own threads, or another job, can oversubscribe a CPU that looked free at set-up. A slow yield shows that.
void Waiter::yield_and_learn() {
  const auto before = Clock::now();
  sched_yield();
  spins_ = Clock::now() - before > lone_yield ? 0 : full_spins;
}

}  // namespace tutti
