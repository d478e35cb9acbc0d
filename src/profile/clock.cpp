#include "profile/clock.hpp"

#include <algorithm>
#include <chrono>
#include <numeric>

namespace tutti::profile {

std::int64_t steady_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double nanoseconds_per_tick() {
  static const double rate = [] {
    const Moment before = Moment::now(0);
    Moment after = before;
    while (after.nanoseconds < before.nanoseconds + 50'000) after = Moment::now(0);
    return Timeline(before, after).nanoseconds_per_tick;
  }();
  return rate;
}

Moment Moment::now(std::int64_t offset) {
  // An interrupt may come between the two clocks, so the quickest of a few readings counts.
  Moment best;
  Ticks least = INT64_MAX;
  for (int reading = 0; reading < 3; ++reading) {
    const Ticks before = ticks();
    const std::int64_t nanoseconds = steady_nanoseconds();
    if (const Ticks took = ticks() - before; took < least) {
      least = took;
      best = {before + took / 2, nanoseconds - offset};
    }
  }
  return best;
}

Timeline::Timeline(Moment from, Moment to)
    : nanoseconds_per_tick(static_cast<double>(std::max<std::int64_t>(to.nanoseconds - from.nanoseconds, 1)) /
                           static_cast<double>(std::max<Ticks>(to.count - from.count, 1))),
      from_(from) {}

std::int64_t agree_on_offset(Maximize maximize, bool is_first, std::int64_t guess, std::int64_t (*clock)()) {
  constexpr int rounds = 4;
  std::int64_t least = INT64_MIN;
  std::int64_t most = INT64_MAX;
  std::int64_t last_entry = 0;
  for (int round = 0; round < rounds; ++round) {
    const std::int64_t entry = clock();
    std::int64_t firsts_entry = is_first ? entry - guess : INT64_MIN;
    maximize({&firsts_entry, 1});
    most = std::min(most, clock() - firsts_entry);
    if (round > 0) least = std::max(least, last_entry - firsts_entry);
    last_entry = entry;
  }
  return guess >= least && guess <= most ? guess : std::midpoint(least, most);
}

}  // namespace tutti::profile
