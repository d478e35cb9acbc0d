#pragma once

#include <atomic>

#include "check/checker.hpp"
#include "mpi/face/check/ledgers.hpp"

namespace tutti::mpi {

/// What a thread is doing in MPI. It points to nothing on the stack, since an error handler may leave by `longjmp`.
struct Visit {
  check::Site site;         ///< of the innermost call, if it `is_current`
  bool lends_site = false;  ///< that call is Fortran's, and will reach the C function
  bool is_checked = false;
  bool is_main_thread = false;
  check::PendingWait pending_wait;
};

inline constinit thread_local Visit own_visit;

/// The threads of this process.
int count_threads();

/// Holds the program's threads to the level that MPI has granted.
class ThreadRules {
 public:
  /// On the thread that has initialized MPI.
  ThreadRules();

  bool allows_many() const { return level_ == Level::multiple; }

  /// For a thread's outermost call. They stop the job if it breaks the rules.
  [[gnu::always_inline]] void enter(check::Checker& checker, const Visit& visit) {
    if (level_ < Level::serialized ? !visit.is_main_thread : level_ == Level::serialized) [[unlikely]]
      admit(checker, visit);
  }
  [[gnu::always_inline]] void leave() {
    if (level_ == Level::serialized) current_.store({}, std::memory_order_release);
  }

  /// Keeps other threads' collectives off a communicator, by stopping the job.
  class Occupation {
   public:
    Occupation(check::Checker& checker, Ledger& ledger, const Visit& visit);
    Occupation(const Occupation&) = delete;
    Occupation& operator=(const Occupation&) = delete;
    ~Occupation() {
      if (ledger_ != nullptr) ledger_->occupant = nullptr;
    }

   private:
    Ledger* ledger_ = nullptr;  ///< null if the thread had it already
  };

 private:
  enum class Level : std::uint8_t { single, funneled, serialized, multiple };

  void admit(check::Checker& checker, const Visit& visit);

  Level level_;
  std::atomic<check::Site> current_{};
};

}  // namespace tutti::mpi
