#include "base/waiter.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>

namespace tutti::test {
namespace {

using namespace std::chrono_literals;
using Moment = std::chrono::steady_clock;

long sleeps_so_far() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

/// How often a thread sleeps in a wait of this many looks.
long sleeps_in_wait(Waiter::Options options) {
  const long before = sleeps_so_far();
  const auto long_wait = Moment::now() + 5ms;
  int looks = 0;
  Waiter(options).until([&] { return Moment::now() > long_wait && ++looks == 2000; });
  return sleeps_so_far() - before;
}

void busy_poll() {
  for (const auto end = Moment::now() + 10us; Moment::now() < end;) {
  }
}

TEST(Waiter, SleepsUnlessPollsFindWorkOrTheWaitNeedsThem) {
  EXPECT_GT(sleeps_in_wait({.oversubscribed = true}), 1000);
  EXPECT_LT(sleeps_in_wait({.oversubscribed = true, .poll_mpi = busy_poll}), 200);
  EXPECT_EQ(sleeps_in_wait({.oversubscribed = true, .sleeps = false}), 0);
}

}  // namespace
}  // namespace tutti::test
