#pragma once

#include <pthread.h>

namespace tutti {

/// This thread's own `T`, one for each `Tag`. Unlike a `thread_local` it outlives the start of `exit`, whose handlers
/// may still call MPI.
template <class T, class Tag = T>
T& per_thread() {
  thread_local T* own = nullptr;
  if (own == nullptr) [[unlikely]] {
    static const pthread_key_t key = [] {
      pthread_key_t made{};
      pthread_key_create(&made, [](void* value) {
        own = nullptr;
        delete static_cast<T*>(value);
      });
      return made;
    }();
    pthread_setspecific(key, own = new T);
  }
  return *own;
}

}  // namespace tutti
