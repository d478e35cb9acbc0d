#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

namespace tutti {

/// Runs jobs one at a time, on a worker thread or on a thread that would otherwise wait for them. They run in the order
/// of submission, except that jobs submitted by a job's callback run right after that job. So the order does not depend
/// on timing. Thread-safe.
class JobQueue : public std::enable_shared_from_this<JobQueue> {
 public:
  using Clock = std::chrono::steady_clock;

  struct Job {
    std::function<void()> run;
    /// If set, called after `run` with its exception or null. It may submit further jobs, and wait for any.
    std::function<void(std::exception_ptr)> callback;
  };

  /// A callback that runs longer than `most_delay` is assumed to wait for a later job, and no longer holds up the
  /// queue.
  explicit JobQueue(Clock::duration most_delay = std::chrono::seconds(10)) : most_delay_(most_delay) {}

  /// Returns the job's number, for `help_until`. The job has run by then if `is_awaited`, or if a callback submits it.
  std::uint64_t submit(Job job, bool is_awaited);

  /// Runs jobs until the one with this number has started.
  void help_until(std::uint64_t number);

  /// Runs the remaining jobs and ends the threads. `submit` then throws Error.
  void close();

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct RunningCallback {
    std::thread::id thread;
    Clock::time_point start;
  };

  // The lock is held before and after each of these.
  bool is_my_turn() const;
  void run(Job job, Lock& lock);
  /// Runs the next job, or waits a while if another thread is in a job or a callback.
  void step(Lock& lock);

  void work();
  /// Runs jobs while the worker is stuck in a callback.
  void run_spare_thread();

  Clock::duration most_delay_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable is_free_;
  std::condition_variable has_closed_;
  std::deque<Job> jobs_;
  std::list<RunningCallback> callbacks_;
  std::uint64_t started_ = 0;
  bool is_busy_ = false;
  bool is_closed_ = false;
  std::thread worker_;
  std::thread spare_;
};

}  // namespace tutti
