#include "progress/mutex.hpp"

#include <sched.h>

#include "base/waiter.hpp"

namespace tutti::progress {

bool Mutex::try_lock_symmetric() {
  const pthread_t self = pthread_self();
  pthread_t holder = holder_.load(std::memory_order_relaxed);
  if (holder != self && (holder != nobody || !holder_.compare_exchange_strong(holder, self, std::memory_order_acquire)))
    return false;
  ++depth_;
  return true;
}

void Mutex::await_symmetric() {
  constexpr int spins = 32;
  ++waiters_;
  for (int tries = 0; !try_lock_symmetric(); ++tries) tries < spins ? Waiter::relax() : void(sched_yield());
  --waiters_;
}

}  // namespace tutti::progress
