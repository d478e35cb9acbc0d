#pragma once

#include <atomic>

#include "check/checker.hpp"
#include "check/observer/communicators.hpp"

namespace tutti::mpi {

class CallWait;

/// What a thread is doing in MPI.
struct ThreadState {
  check::Site site;  ///< of the innermost call, if it `is_current`
  bool is_main_thread = false;
  check::PendingWait pending_wait;
  /// Of the innermost call. An error handler may leave by `longjmp`, so it is only followed from within that call.
  CallWait* wait = nullptr;
  bool shows_wait = false;  ///< in the journal
};

inline constinit thread_local ThreadState own_thread_state;

/// The threads of this process.
int count_threads();

/// Holds the program's threads to the level that MPI has granted.
class ThreadRules {
 public:
  /// On the thread that has initialized MPI.
  ThreadRules();

  bool allows_many() const { return level_ == Level::multiple; }

  /// Whether a call of this thread needs `enter`.
  bool may_refuse(const ThreadState& thread) const {
    return level_ < Level::serialized ? !thread.is_main_thread : level_ == Level::serialized;
  }

  /// For a thread's outermost call. They stop the job if it breaks the rules.
  [[gnu::always_inline]] void enter(check::Checker& checker, const ThreadState& thread) {
    if (may_refuse(thread)) [[unlikely]]
      admit(checker, thread);
  }
  [[gnu::always_inline]] void leave() {
    if (level_ == Level::serialized) current_.store({}, std::memory_order_release);
  }

  /// Keeps other threads' collectives off a communicator, by stopping the job.
  class Occupation {
   public:
    Occupation(check::Checker& checker, CheckedComm& checked, const ThreadState& thread);
    Occupation(const Occupation&) = delete;
    Occupation& operator=(const Occupation&) = delete;
    ~Occupation() {
      if (checked_ != nullptr) checked_->occupant = nullptr;
    }

   private:
    CheckedComm* checked_ = nullptr;  ///< null if the thread had it already
  };

 private:
  enum class Level : std::uint8_t { single, funneled, serialized, multiple };

  void admit(check::Checker& checker, const ThreadState& thread);

  Level level_;
  std::atomic<check::Site> current_{};
};

}  // namespace tutti::mpi
