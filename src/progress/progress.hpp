#pragma once

#include <atomic>
#include <deque>
#include <thread>
#include <unordered_map>
#include <vector>

#include "base/waiter.hpp"
#include "progress/mutex.hpp"
#include "progress/operation.hpp"

namespace tutti::progress {

/// Work for messages that any waiting thread does, whichever operation it waits for. It runs under a Progress::Lock.
class MessageWork {
 public:
  /// Does a little, for a wait that has polled this often in vain. False if there was nothing to do.
  virtual bool work(unsigned idle_polls) = 0;

  /// Does all that can be done now. False if there was nothing.
  virtual bool catch_up() { return false; }

  /// The same for a call that has no need of it itself, and so must not take in a flood.
  virtual void catch_up_for_orphans() { catch_up(); }

  /// Waits for the data of the orphaned receives that have been matched.
  virtual void finish_matched_orphans() {}

  /// Catches up and helps peers, for a rank that waits in a blocking collective.
  virtual void work_while_idle() = 0;

  /// Tells peers to go on alone, since this rank is about to return to the program.
  virtual void leave() {}
  /// Sleeps for at most this long, and less if a message comes. It runs without the lock.
  virtual void sleep(std::chrono::nanoseconds longest) { std::this_thread::sleep_for(longest); }

 protected:
  ~MessageWork() = default;
};

/// The lock, the wait loop and the orphans of a process's operations. An **orphan** is an active operation that nobody
/// will wait for, such as one whose request the program has freed.
class Progress {
 public:
  /// Keeps other threads out, the progress thread too. Its holder spins for another rank for a few microseconds at
  /// most, but for compressed chunks that have been sent already, and for the data of a matched orphan.
  class Lock {
   public:
    [[gnu::always_inline]] explicit Lock(Progress& progress) : mutex_(progress.mutex) { mutex_.lock(); }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    [[gnu::always_inline]] ~Lock() { mutex_.unlock(); }

   private:
    Mutex& mutex_;
  };

  Progress(bool is_threaded, void (*poll)()) : mutex(is_threaded), is_threaded_(is_threaded), poll_mpi_(poll) {}

  bool is_threaded() const { return is_threaded_; }

  bool is_oversubscribed() const { return is_oversubscribed_.load(std::memory_order_relaxed); }
  void set_oversubscribed(bool is) { is_oversubscribed_.store(is, std::memory_order_relaxed); }

  Mutex mutex;
  /// It is filled before the first call. The first of them does the sleeping.
  std::vector<MessageWork*> messages;
  /// Set while a peer depends on this rank's polling, for something that the program need not wait for.
  std::atomic<bool> has_polled_messages = false;

  /// Disposes of the operation, at once or when it is done. The caller holds a Lock.
  void release(Owned<> operation);

  /// Disposes of passive orphans that are done, until it has met this many that are not. One that is passive no longer
  /// is tested from now on. The caller holds a Lock.
  void sweep_passive_orphans(std::size_t most_unfinished = SIZE_MAX);

  /// Enters the communicator of a new operation. The caller holds a Lock.
  void assign(Operation& operation, std::uintptr_t communicator) const {
    operation.communicator = communicator;
    operation.frees_before = frees_;
  }

  // The rest needs no Lock.

  bool has_orphans() const { return has_orphans_.load(std::memory_order_relaxed); }
  bool has_polled_orphans() const { return has_polled_orphans_.load(std::memory_order_relaxed); }

  /// Whether a wait must poll Tutti, even one for the MPI's own requests.
  bool needs_polling() const { return has_polled_orphans() || has_polled_messages.load(std::memory_order_relaxed); }

  /// The call by which a program may have learnt that an orphaned receive is done. A message has come behind its
  /// sender's earlier ones.
  enum class After : std::uint8_t { message, any_call };
  /// Disposes of the orphans that are done now.
  void test_orphans(After after = After::any_call);

  /// Waits for those of one communicator.
  void await_orphans(std::uintptr_t communicator);
  /// The handle is about to be free for another communicator. `has_requests` tells if the program holds any operation.
  void note_freed(std::uintptr_t communicator, bool has_requests);

  /// Abandons those that are left.
  void close();

  /// Calls `done`, and again after any copying that can be done now.
  template <class Done>
  bool attempt(Done done) {
    bool is_done = done();
    if (!is_done && catch_up()) is_done = done();
    leave();
    return is_done;
  }

  /// Works and waits until `done`, which takes a Lock itself. The caller holds none. `may_sleep` is false if what it
  /// waits for moves only while it is polled.
  template <class Done>
  void wait_until(bool may_sleep, Done done) {
    wait_until(may_sleep, done, [](LongWait&) {});
  }
  /// `explain` is as a Waiter's.
  template <class Done, class Explain>
  void wait_until(bool may_sleep, Done done, Explain explain) {
    if (!done()) wait_longer(may_sleep, done, explain);
    leave();
  }

  void poll_mpi() const { poll_mpi_(); }
  bool catch_up();
  void work_while_idle();

 private:
  void wait_longer(bool may_sleep, FunctionRef<bool()> done, FunctionRef<void(LongWait&)> explain);

  void leave() {
    if (has_orphans()) test_orphans();
    const Lock lock(*this);
    for (MessageWork* work : messages) work->leave();
  }

  bool is_threaded_;
  void (*poll_mpi_)();
  std::atomic<bool> is_oversubscribed_ = false;
  std::atomic<bool> has_orphans_ = false;
  std::atomic<bool> has_polled_orphans_ = false;
  bool is_testing_orphans_ = false;
  std::atomic<int> waiting_threads_ = 0;
  std::vector<Owned<>> orphans_;
  std::deque<Owned<>> passive_orphans_;
  std::size_t passive_receives_ = 0;                                ///< among those
  std::uint64_t frees_ = 0;                                         ///< of communicators
  std::unordered_map<std::uintptr_t, std::uint64_t> latest_frees_;  ///< by handle, while older operations may exist
};

}  // namespace tutti::progress
