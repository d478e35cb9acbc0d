#pragma once

#include <chrono>
#include <functional>

#include "base/function_ref.hpp"

namespace tutti {

struct LongWait;

/// Waits for other ranks. It spins briefly, then yields and polls the MPI's progress, and sleeps during long waits for
/// as long as the MPI has no work. One thread uses a Waiter at a time.
class Waiter {
 public:
  struct Options {
    bool oversubscribed = false;   ///< ranks outnumber CPUs, so spinning only delays the rank that is awaited
    void (*poll_mpi)() = nullptr;  ///< advances the MPI's pending work; callable from any rank's thread
    bool sleeps = true;            ///< false if what is awaited advances only while it is polled
  };

  explicit Waiter(Options options) : options_(options), spins_(options.oversubscribed ? 0 : full_spins) {}

  template <class Ready>
  [[gnu::always_inline]] void until(Ready ready) {
    // One loop with one test keeps the code of an inlined wait small.
    Backoff backoff;
    for (int spins = spins_; !ready();) {
      if (spins > 0) [[likely]] {
        --spins;
        relax();
      } else {
        rest(backoff);
      }
    }
  }

  void poll_mpi() const {
    if (options_.poll_mpi != nullptr) options_.poll_mpi();
  }

  /// Polls the MPI, and tells whether that seems to have work. For a thread that has just slept.
  bool has_mpi_work() const;

  /// If set, other work of this thread that needs polling. It returns true on progress, which puts off sleeping.
  const FunctionRef<bool()>* meanwhile = nullptr;

  /// If set, a long wait calls this now and then. It may throw.
  std::function<void()> watchdog;

  /// If set, it tells `tutti status` what a long wait is for.
  std::function<void(LongWait&)> explain;

  /// If set, it sleeps in place of the plain way. It may end early.
  std::function<void(std::chrono::nanoseconds)> sleep;

  /// One step of a spin.
  static void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr int full_spins = 512;

  /// The state of one wait that outlasted the spinning.
  struct Backoff {
    unsigned rests = 0;
    unsigned sleeps = 0;
    Clock::time_point start;
    Clock::time_point awake_until;
    Clock::time_point watchdog_due;
  };

  void rest(Backoff& backoff);
  bool sleeps_now(Backoff& backoff, Clock::time_point now) const;
  bool polls_find_work() const;
  void yield_and_learn();

  Options options_;
  int spins_;
};

}  // namespace tutti
