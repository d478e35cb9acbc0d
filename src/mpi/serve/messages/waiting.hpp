#pragma once

#include "mpi/runtime/node_messages.hpp"
#include "mpi/runtime/status.hpp"

// Short waits for messages, which the caller makes with the lock held once.
namespace tutti::mpi {

/// Gives the lock up while it lives.
class Unlocked {
 public:
  Unlocked() { runtime->progress.mutex.unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { runtime->progress.mutex.lock(); }
};

[[gnu::noinline]] inline void poll_mpi_while_idle_unlocked() {
  const Unlocked unlocked;
  node_messages->poll_mpi_while_idle();
}

[[gnu::noinline]] inline void poll_mpi_while_busy_unlocked() {
  const Unlocked unlocked;
  node_messages->poll_mpi_while_busy();
}

/// Polls until `done`, or gives up after some tens of microseconds. `done` is asked only after a poll has found work.
/// `sender` is the rank on the node that is awaited, or negative.
template <class Done>
[[gnu::always_inline]] inline bool spin_until(int sender, Done done) {
  NodeMessages& messages = *node_messages;
  p2p::Endpoint& endpoint = messages.endpoint;
  // Threads that spin with the lock keep it from each other.
  const int most_idle_polls = messages.oversubscribed ? 64 : runtime->progress.is_threaded() ? 256 : 2048;
  for (int idle_polls = 0; idle_polls < most_idle_polls;) {
    if ((sender >= 0 && endpoint.poll(sender)) || endpoint.poll()) {
      if (done()) return true;
      idle_polls = 0;
    } else {
      ++idle_polls;
      endpoint.idle();
      if (messages.oversubscribed || messages.is_idle_poll_due()) [[unlikely]] {
        poll_mpi_while_idle_unlocked();
        if (done()) return true;
      }
    }
  }
  return false;
}

/// Polls until `done`, or until there is nothing to do.
template <class Done>
[[gnu::always_inline]] inline bool poll_until(Done done) {
  if (node_messages->endpoint.poll_until(done)) return true;
  if (node_messages->is_idle_poll_due()) [[unlikely]]
    poll_mpi_while_idle_unlocked();
  return false;
}

/// The rest of a wait for which `spin_until` has not been enough.
[[gnu::noinline]] inline void wait_long(progress::Operation& operation, int sender) {
  const Unlocked unlocked;
  const auto test = [&] {
    const progress::Progress::Lock lock(runtime->progress);
    return operation.test();
  };
  runtime->progress.wait_until(
      true, [&] { return test() || !operation.is_passive; },
      [&](LongWait& wait) { explain_operation(wait, operation, sender); });
  // A receive that another thread has handed to the MPI needs polling.
  runtime->progress.wait_until(false, test);
}

[[gnu::always_inline]] inline void await(progress::Operation& operation, int sender) {
  const auto is_done = [&] { return operation.state == progress::Operation::State::done; };
  if (!is_done() && !spin_until(sender, is_done)) [[unlikely]]
    wait_long(operation, sender);
}

/// The last step of a call that has polled.
[[gnu::always_inline]] inline void end_polling() {
  if (node_messages->is_busy_poll_due()) [[unlikely]]
    poll_mpi_while_busy_unlocked();
  if (runtime->progress.has_orphans()) [[unlikely]]
    runtime->progress.test_orphans(progress::Progress::After::message);
  if (node_messages->endpoint.has_transfers()) [[unlikely]]
    node_messages->endpoint.leave();
}

}  // namespace tutti::mpi
