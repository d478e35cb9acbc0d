#pragma once

#include <csignal>
#include <system_error>
#include <thread>

namespace tutti {

/// Starts a thread with all signals blocked. The thread is not joinable if the system has refused to create it.
template <class Body>
std::thread start_quiet_thread(Body body) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread thread;
  try {
    thread = std::thread(body);
  } catch (const std::system_error&) {
    // The caller does without the thread.
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

}  // namespace tutti
