#include "progress/progress.hpp"

#include <gtest/gtest.h>

#include <mutex>

#include <atomic>
#include <thread>

#include "progress/pool.hpp"

namespace tutti::progress {
namespace {

/// Ends at its `tests_left`th test.
struct Countdown final : Operation {
  explicit Countdown(Pool<Countdown>& its_pool) : pool(its_pool) {}
  void begin() override {}
  bool advance() override { return --tests_left <= 0; }
  void abandon() override { is_abandoned = true; }
  void dispose() override { pool.put_back(*this); }

  Pool<Countdown>& pool;
  int tests_left = 0;
  bool is_abandoned = false;
};

Owned<Countdown> start_countdown(Pool<Countdown>& pool, int tests) {
  Owned<Countdown> operation = pool.take(pool);
  operation->tests_left = tests;
  operation->start();
  return operation;
}

TEST(Progress, AnOrphanIsTestedByLaterWaitsAndThenUsedAgain) {
  Pool<Countdown> pool;
  Progress progress(false, nullptr);
  Owned<Countdown> operation = start_countdown(pool, 5);
  const Countdown* address = operation.get();
  progress.release(std::move(operation));
  EXPECT_TRUE(progress.has_polled_orphans());
  EXPECT_NE(start_countdown(pool, 1).get(), address);
  progress.wait_until(false, [&] { return !progress.has_orphans(); });
  EXPECT_EQ(address->tests_left, 0);
  EXPECT_EQ(start_countdown(pool, 1).get(), address);
}

TEST(Progress, ClosingAbandonsTheOrphansThatAreLeft) {
  Pool<Countdown> pool;
  Progress progress(false, nullptr);
  Owned<Countdown> operation = start_countdown(pool, 1000);
  const Countdown& kept = *operation;
  progress.release(std::move(operation));
  progress.close();
  EXPECT_TRUE(kept.is_abandoned);
  EXPECT_FALSE(progress.has_orphans());
}

TEST(Progress, ThreadsShareOnePoolUnderTheLock) {
  Pool<Countdown> pool;
  Progress progress(true, nullptr);
  std::atomic<int> ended = 0;
  const auto work = [&] {
    for (int round = 0; round < 200; ++round) {
      Owned<Countdown> operation;
      {
        const Progress::Lock lock(progress);
        operation = start_countdown(pool, 3);
        progress.release(start_countdown(pool, 4));
      }
      progress.wait_until(false, [&] {
        const Progress::Lock lock(progress);
        return operation->test();
      });
      const Progress::Lock lock(progress);
      ended += operation->tests_left == 0;
      operation.reset();
    }
  };
  {
    const std::jthread first(work);
    const std::jthread second(work);
  }
  progress.await_orphans(0);
  EXPECT_EQ(ended, 400);
  EXPECT_FALSE(progress.has_orphans());
}

TEST(Mutex, AThreadThatHasWaitedLongGetsItBeforeItsHolderTakesItAgain) {
  Mutex mutex(true);
  bool has_had_it = false;
  mutex.lock();
  const std::jthread other([&] {
    const std::scoped_lock lock(mutex);
    has_had_it = true;
  });
  while (!mutex.is_reserved()) std::this_thread::yield();
  mutex.unlock();
  const std::scoped_lock lock(mutex);
  EXPECT_TRUE(has_had_it);
}

}  // namespace
}  // namespace tutti::progress
