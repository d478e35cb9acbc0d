#include "group/queue.hpp"

#include <gmock/gmock.h>

#include <future>
#include <numeric>

#include "base/error.hpp"

namespace tutti {
namespace {

void ignore_result(const std::exception_ptr& /*failure*/) {}

TEST(JobQueue, JobsRunInOrderOnWhicheverThread) {
  const auto queue = std::make_shared<JobQueue>();
  std::vector<int> order;
  for (int job = 0; job < 3000; ++job) {
    const std::uint64_t number = queue->submit({[&order, job] { order.push_back(job); }, ignore_result}, job % 7 == 0);
    if (job % 5 == 0) queue->help_until(number);
  }
  queue->close();
  std::vector<int> expected(3000);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(order, expected);
  EXPECT_THROW(queue->submit({[] {}, ignore_result}, true), Error);
}

TEST(JobQueue, AnAwaitedJobNeedsNoOtherThread) {
  const auto queue = std::make_shared<JobQueue>();
  std::thread::id runner;
  queue->submit({[&] { runner = std::this_thread::get_id(); }, ignore_result}, true);
  EXPECT_EQ(runner, std::this_thread::get_id());
}

TEST(JobQueue, ACallbackGetsTheFailureAndMayWaitForANewJob) {
  const auto queue = std::make_shared<JobQueue>();
  std::promise<bool> has_failed;
  const auto callback = [&](const std::exception_ptr& failure) {
    std::promise<void> inner;
    queue->submit({[] {}, [&](const std::exception_ptr&) { inner.set_value(); }}, false);
    inner.get_future().wait();
    has_failed.set_value(failure != nullptr);
  };
  queue->submit({[] { throw Error("broken"); }, callback}, false);
  EXPECT_TRUE(has_failed.get_future().get());
  queue->close();
}

TEST(JobQueue, JobsThatACallbackSubmitsRunBeforeLaterJobs) {
  const auto queue = std::make_shared<JobQueue>(std::chrono::hours(1));
  std::string order;
  std::promise<void> has_submitted;
  const auto callback = [&](const std::exception_ptr& /*failure*/) {
    has_submitted.get_future().wait();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    queue->submit({[&] { order += 'b'; }, ignore_result}, false);
  };
  queue->submit({[&] { order += 'a'; }, callback}, false);
  const std::uint64_t last = queue->submit({[&] { order += 'c'; }, ignore_result}, false);
  has_submitted.set_value();
  queue->help_until(last);
  queue->close();
  EXPECT_EQ(order, "abc");
}

TEST(JobQueue, ACallbackThatWaitsForALaterJobOnlyDelaysIt) {
  const auto queue = std::make_shared<JobQueue>(std::chrono::milliseconds(20));
  std::promise<int> later;
  std::promise<int> heard;
  queue->submit({[] {}, [&](const std::exception_ptr&) { heard.set_value(later.get_future().get()); }}, false);
  queue->submit({[&] { later.set_value(7); }, ignore_result}, false);
  EXPECT_EQ(heard.get_future().get(), 7);
  queue->close();
}

}  // namespace
}  // namespace tutti
