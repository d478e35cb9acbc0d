#include "group/queue.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"

namespace tutti {

std::uint64_t JobQueue::submit(Job job, bool is_awaited) {
  Lock lock(mutex_);
  if (is_closed_) throw Error("the group was destroyed");
  if (std::ranges::count(callbacks_, std::this_thread::get_id(), &RunningCallback::thread) > 0) {
    is_free_.wait(lock, [&] { return !is_busy_; });
    run(std::move(job), lock);
    return 0;
  }
  jobs_.push_back(std::move(job));
  const std::uint64_t number = started_ + jobs_.size();
  if (is_awaited) {
    while (started_ < number) step(lock);
    return number;
  }
  if (!worker_.joinable()) worker_ = std::thread([self = shared_from_this()] { self->work(); });
  if (jobs_.back().callback && !spare_.joinable())
    spare_ = std::thread([self = shared_from_this()] { self->run_spare_thread(); });
  lock.unlock();
  has_work_.notify_one();
  return number;
}

void JobQueue::help_until(std::uint64_t number) {
  Lock lock(mutex_);
  while (started_ < number) step(lock);
}

bool JobQueue::is_my_turn() const {
  return !is_busy_ && std::ranges::all_of(callbacks_, [&](const RunningCallback& callback) {
    return callback.thread == std::this_thread::get_id() || Clock::now() - callback.start > most_delay_;
  });
}

void JobQueue::step(Lock& lock) {
  if (!is_my_turn()) {
    is_free_.wait_for(lock, most_delay_ / 8);
    return;
  }
  if (jobs_.empty()) return;
  Job job = std::move(jobs_.front());
  jobs_.pop_front();
  ++started_;
  run(std::move(job), lock);
}

void JobQueue::run(Job job, Lock& lock) {
  is_busy_ = true;
  lock.unlock();
  std::exception_ptr failure;
  try {
    job.run();
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  is_busy_ = false;
  if (job.callback) {
    const auto entry = callbacks_.insert(callbacks_.end(), {std::this_thread::get_id(), Clock::now()});
    if (callbacks_.size() > 1) is_free_.notify_all();
    lock.unlock();
    job.callback(failure);
    lock.lock();
    callbacks_.erase(entry);
  }
  is_free_.notify_all();
  lock.unlock();
  // The job is destroyed without the lock, since the destructors of its captures may take other locks.
  job = {};
  failure = nullptr;
  lock.lock();
}

void JobQueue::work() {
  Lock lock(mutex_);
  while (!is_closed_) jobs_.empty() ? has_work_.wait(lock) : step(lock);
}

void JobQueue::run_spare_thread() {
  Lock lock(mutex_);
  while (!has_closed_.wait_for(lock, most_delay_ / 8, [&] { return is_closed_; })) {
    while (!callbacks_.empty() && !jobs_.empty() && is_my_turn()) step(lock);
  }
}

void JobQueue::close() {
  Lock lock(mutex_);
  while (!jobs_.empty() || !is_my_turn()) step(lock);
  is_closed_ = true;
  std::array threads = {std::move(worker_), std::move(spare_)};
  lock.unlock();
  has_work_.notify_one();
  has_closed_.notify_one();
  for (std::thread& thread : threads) {
    if (thread.joinable()) thread.get_id() == std::this_thread::get_id() ? thread.detach() : thread.join();
  }
}

}  // namespace tutti
