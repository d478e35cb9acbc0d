#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

namespace tutti {

/// Runs jobs one at a time: on a thread of its own, or on one that would otherwise wait for them. Their order is that
/// of their submission, except that those which an announcement submits come right after the job that it announces. So
/// it does not depend on timing. Thread-safe.
class JobQueue : public std::enable_shared_from_this<JobQueue> {
 public:
  using Clock = std::chrono::steady_clock;

  struct Job {
    std::function<void()> run;
    /// Follows it, if set. It may submit further jobs, and wait for any.
    std::function<void(std::exception_ptr)> announce;
  };

  /// An announcement that outlasts `most_delay` is taken to wait for a later job, and holds up none.
  explicit JobQueue(Clock::duration most_delay = std::chrono::seconds(10)) : most_delay_(most_delay) {}

  /// Returns a number for `help_until`. With `is_awaited` it has run by then, as it has if an announcement submits it.
  std::uint64_t submit(Job job, bool is_awaited);

  /// Runs jobs until the one with this number has started.
  void help_until(std::uint64_t number);

  /// Runs all that are left, and ends the threads. Further jobs throw Error.
  void close();

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Announcement {
    std::thread::id thread;
    Clock::time_point start;
  };

  // The lock is held before and after each of these.
  bool is_my_turn() const;
  void run(Job job, Lock& lock);
  /// Runs the next job, or waits a while for its turn.
  void step(Lock& lock);

  void work();
  /// Stands in for a worker that is stuck in an announcement.
  void stand_by();

  Clock::duration most_delay_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable is_free_;
  std::condition_variable has_closed_;
  std::deque<Job> jobs_;
  std::list<Announcement> announcements_;
  std::uint64_t started_ = 0;
  bool is_busy_ = false;
  bool is_closed_ = false;
  std::thread worker_;
  std::thread spare_;
};

}  // namespace tutti
