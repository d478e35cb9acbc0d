#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "base/waiter.hpp"
#include "progress/operation.hpp"

namespace tutti::progress {

/// Work for messages that any waiting thread does, whichever operation it waits for. It runs under a Progress::Lock.
class MessageWork {
 public:
  /// Whether a peer depends on this rank's polling, for something that the program need not wait for.
  virtual bool is_needed() const = 0;

  /// Does a little, for a wait that has polled this often in vain. False if there was nothing to do.
  virtual bool work(unsigned idle_polls) = 0;

  /// Does all the copying that can be done now. False if there was none.
  virtual bool catch_up() = 0;

  /// The same, and helps peers, for a rank that waits in a blocking collective.
  virtual void work_while_idle() = 0;

  /// Tells peers to go on alone, since this rank is about to return to the program.
  virtual void leave() = 0;

 protected:
  ~MessageWork() = default;
};

/// The lock, the wait loop and the orphans of a process's operations. An **orphan** is an active operation that nobody
/// will wait for, such as one whose request the program has freed.
class Progress {
 public:
  /// Keeps other threads out, if the program may have several in MPI. Its holder never waits for another rank, but for
  /// compressed chunks that have been sent already.
  class Lock {
   public:
    explicit Lock(Progress& progress) : mutex_(progress.is_threaded_ ? &progress.mutex_ : nullptr) {
      if (mutex_ != nullptr) mutex_->lock();
    }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock() {
      if (mutex_ != nullptr) mutex_->unlock();
    }

   private:
    std::recursive_mutex* mutex_;
  };

  Progress(bool is_threaded, void (*poll_mpi)()) : is_threaded_(is_threaded), poll_mpi_(poll_mpi) {}

  bool is_threaded() const { return is_threaded_; }

  bool is_oversubscribed() const { return is_oversubscribed_.load(std::memory_order_relaxed); }
  void set_oversubscribed(bool is) { is_oversubscribed_.store(is, std::memory_order_relaxed); }

  /// May be null. It is set before the first call.
  MessageWork* messages = nullptr;

  /// Whether a wait must poll Tutti, even one for the MPI's own requests. The caller holds a Lock.
  bool needs_polling() const { return has_polled_orphans() || (messages != nullptr && messages->is_needed()); }

  /// Disposes of the operation, at once or when it is done. The caller holds a Lock.
  void release(Owned<> operation);

  // The rest needs no Lock.

  bool has_orphans() const { return has_orphans_.load(std::memory_order_relaxed); }
  bool has_polled_orphans() const { return has_polled_orphans_.load(std::memory_order_relaxed); }

  /// Disposes of those that are done now.
  void test_orphans();

  /// Waits for those of one communicator.
  void await_orphans(std::uintptr_t communicator);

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
    if (!done()) wait_longer(may_sleep, done);
    leave();
  }

  bool catch_up();
  void work_while_idle();

 private:
  void wait_longer(bool may_sleep, FunctionRef<bool()> done);

  void leave() {
    if (has_orphans()) test_orphans();
    if (messages == nullptr) return;
    const Lock lock(*this);
    messages->leave();
  }

  bool is_threaded_;
  void (*poll_mpi_)();
  std::atomic<bool> is_oversubscribed_ = false;
  std::atomic<bool> has_orphans_ = false;
  std::atomic<bool> has_polled_orphans_ = false;
  bool is_testing_orphans_ = false;
  std::atomic<int> waiting_threads_ = 0;
  std::recursive_mutex mutex_;
  std::vector<Owned<>> orphans_;
};

}  // namespace tutti::progress
