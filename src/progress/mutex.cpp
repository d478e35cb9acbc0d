#include "progress/mutex.hpp"

#include <sched.h>

#include "base/waiter.hpp"

namespace tutti::progress {

bool Mutex::try_lock_symmetric() {
  const pthread_t self = pthread_self();
  pthread_t holder = holder_.load(std::memory_order_relaxed);
  if (holder != self) {
    const pthread_t next = reserved_for_.load(std::memory_order_relaxed);
    if (holder != nobody || (next != nobody && next != self) ||
        !holder_.compare_exchange_strong(holder, self, std::memory_order_acquire))
      return false;
  }
  ++depth_;
  return true;
}

void Mutex::await_symmetric() {
  constexpr int spins = 32;
  constexpr int yields_before_reserving = 2;
  ++waiters_;
  bool has_reserved = false;
  for (int tries = 0; !try_lock_symmetric(); tries += static_cast<int>(tries < spins + yields_before_reserving)) {
    // A holder that polls the MPI yields with the lock, so a thread that shares its CPU would never find it free.
    if (pthread_t none = nobody; tries == spins + yields_before_reserving && !has_reserved)
      has_reserved = reserved_for_.compare_exchange_strong(none, pthread_self(), std::memory_order_relaxed);
    tries < spins ? Waiter::relax() : void(sched_yield());
  }
  if (has_reserved) reserved_for_.store(nobody, std::memory_order_relaxed);
  --waiters_;
}

}  // namespace tutti::progress
