#pragma once

#include "check/observer/messages.hpp"

namespace tutti::mpi {

/// What the thread's current call waits for. It enters the journal, with the rank's counts of messages, only once the
/// call has lasted, or before a call that may block inside the MPI.
class CallWait {
 public:
  [[gnu::always_inline]] CallWait(ThreadState& thread, check::Site site) : thread_(thread), site_(site) {
    hide();
    thread.wait = this;
  }
  CallWait(const CallWait&) = delete;
  CallWait& operator=(const CallWait&) = delete;
  /// An outer call is not shown again.
  [[gnu::always_inline]] ~CallWait() {
    hide();
    thread_.wait = nullptr;
  }

  /// What a waiting thread does for the checker now and then.
  static void poll();

  /// For a call that is about to block inside the MPI.
  void show_now();

  check::Wait::Until until = check::Wait::Until::unknown;
  std::span<const check::Need> needs;
  const Halves* halves = nullptr;  ///< in place of those two
  Handles<RequestHandle> requests;
  int request_count = 0;

 private:
  struct Polling {
    explicit Polling(check::Clock::time_point first_showing) : next_showing(first_showing) {}

    check::Record call;
    check::PendingWait pending_wait{&call};
    check::Clock::time_point next_showing;
  };

  [[gnu::always_inline]] void hide() {
    if (thread_.shows_wait) [[unlikely]]
      end_showing();
  }
  void end_showing();
  void show(check::Clock::time_point start, bool with_callers);
  check::Wait describe() const;
  bool add_requests(check::Wait& wait) const;

  ThreadState& thread_;
  check::Site site_;
  std::optional<Polling> polling_;
};

}  // namespace tutti::mpi
