#include "group/queue.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"

namespace tutti {

std::uint64_t JobQueue::submit(Job job, bool is_awaited) {
  Lock lock(mutex_);
  if (is_closed_) throw Error("the group was destroyed");
  if (std::ranges::count(announcements_, std::this_thread::get_id(), &Announcement::thread) > 0) {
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
  if (jobs_.back().announce && !spare_.joinable())
    spare_ = std::thread([self = shared_from_this()] { self->stand_by(); });
  lock.unlock();
  has_work_.notify_one();
  return number;
}

void JobQueue::help_until(std::uint64_t number) {
  Lock lock(mutex_);
  while (started_ < number) step(lock);
}

bool JobQueue::is_my_turn() const {
  return !is_busy_ && std::ranges::all_of(announcements_, [&](const Announcement& announcement) {
    return announcement.thread == std::this_thread::get_id() || Clock::now() - announcement.start > most_delay_;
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
  if (job.announce) {
    const auto entry = announcements_.insert(announcements_.end(), {std::this_thread::get_id(), Clock::now()});
    if (announcements_.size() > 1) is_free_.notify_all();
    lock.unlock();
    job.announce(failure);
    lock.lock();
    announcements_.erase(entry);
  }
  is_free_.notify_all();
  lock.unlock();
  // What it holds may need locks of its own to go.
  job = {};
  failure = nullptr;
  lock.lock();
}

void JobQueue::work() {
  Lock lock(mutex_);
  while (!is_closed_) jobs_.empty() ? has_work_.wait(lock) : step(lock);
}

void JobQueue::stand_by() {
  Lock lock(mutex_);
  while (!has_closed_.wait_for(lock, most_delay_ / 8, [&] { return is_closed_; })) {
    while (!announcements_.empty() && !jobs_.empty() && is_my_turn()) step(lock);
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
