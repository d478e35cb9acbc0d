#include "base/waiter.hpp"

#include <sched.h>

#include <algorithm>
#include <thread>

namespace tutti {
namespace {

using namespace std::chrono_literals;

/// On a crowded node most waits end within a few turns of the run queue, and a poll may itself yield.
constexpr unsigned plain_yields = 8;
/// A sleep overshoots by the kernel's timer slack, about 50 us, which is small only beside a wait this long.
constexpr auto sleep_after = 2ms;
constexpr auto longest_sleep = 1ms;
/// Sleeps last this fraction of the wait so far, which bounds the delay that they add.
constexpr int sleep_fraction = 64;
/// A yield that takes longer than this gave the CPU to another thread.
constexpr auto lone_yield = 3us;

}  // namespace

void Waiter::rest(Patience& patience) {
  if (meanwhile != nullptr && (*meanwhile)()) {
    patience = {};
    return;
  }
  const unsigned unclocked = options_.crowded ? plain_yields : 0;
  const unsigned rests = patience.rests;
  if (rests <= unclocked) ++patience.rests;
  if (rests < unclocked) {
    sched_yield();
    return;
  }
  const auto now = Clock::now();
  if (rests == unclocked) patience.start = now;
  poll_host();
  if (const auto waited = now - patience.start; options_.sleeps && waited > sleep_after) {
    std::this_thread::sleep_for(std::min<Clock::duration>(waited / sleep_fraction, longest_sleep));
  } else if (options_.crowded) {
    sched_yield();
  } else {
    yield_and_learn();
  }
}

/// The ranks' own threads, or another job, can crowd a CPU that looked free at set-up. A slow yield shows that.
void Waiter::yield_and_learn() {
  const auto before = Clock::now();
  sched_yield();
  spins_ = Clock::now() - before > lone_yield ? 0 : full_spins;
}

}  // namespace tutti
