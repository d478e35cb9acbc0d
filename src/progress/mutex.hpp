#pragma once

#include <pthread.h>

#include "progress/asymmetric_lock.hpp"
#include "progress/kernel.hpp"

namespace tutti::progress {

/// The recursive lock of a process's operations, which the program's threads take and the progress thread tries. It is
/// asymmetric if the program has one thread in MPI at a time, and otherwise a spin lock that yields.
class Mutex {
 public:
  explicit Mutex(bool has_threads) : is_symmetric_(has_threads || !Kernel::can_fence_all_threads()) {}

  [[gnu::always_inline]] void lock() {
    if (!is_symmetric_) [[likely]]
      return asymmetric_.lock();
    if (!try_lock_symmetric()) await_symmetric();
  }
  [[gnu::always_inline]] void unlock() {
    if (!is_symmetric_) [[likely]]
      return asymmetric_.unlock();
    if (--depth_ == 0) holder_.store(nobody, std::memory_order_release);
  }

  /// Returns what `check` does under the lock, or false if the lock cannot be had with plain stores.
  template <class Check>
  [[gnu::always_inline]] bool try_cheaply(Check check) {
    if (is_symmetric_ || !asymmetric_.try_lock()) return false;
    const bool result = check();
    asymmetric_.unlock();
    return result;
  }

  // For the progress thread, which must not call `lock`.
  bool try_visit() { return is_symmetric_ ? !is_wanted() && try_lock_symmetric() : asymmetric_.try_visit(); }
  void end_visit() { is_symmetric_ ? unlock() : asymmetric_.end_visit(); }
  /// Whether a thread of the program's waits for it.
  bool is_wanted() const {
    return is_symmetric_ ? waiters_.load(std::memory_order_relaxed) > 0 : asymmetric_.is_wanted();
  }

  /// Whether a thread has waited so long that it gets the lock next.
  bool is_reserved() const { return reserved_for_.load(std::memory_order_relaxed) != nobody; }

 private:
  static constexpr pthread_t nobody{};

  bool try_lock_symmetric();
  void await_symmetric();

  bool is_symmetric_;
  AsymmetricLock<Kernel> asymmetric_;
  std::atomic<pthread_t> holder_ = nobody;
  std::atomic<pthread_t> reserved_for_ = nobody;
  int depth_ = 0;
  std::atomic<int> waiters_ = 0;
};

}  // namespace tutti::progress
