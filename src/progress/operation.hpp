#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "base/error.hpp"
#include "base/scope_exit.hpp"

namespace tutti::progress {

/// How an operation has ended.
struct Completion {
  Result result = Result::ok;
  bool is_cancelled = false;
  bool has_message = false;  ///< the rest describes the message that it has received
  int source = 0;
  int tag = 0;
  std::size_t bytes = 0;

  /// Keeps the first error. Returns whether this is none.
  bool take(Result other) {
    if (result == Result::ok) result = other;
    return other == Result::ok;
  }
};

/// Anything that may outlast the call which starts it: a message, a nonblocking collective, or a request of the MPI's
/// that Tutti has more to do for. The caller of each function holds a Progress::Lock.
class Operation {
 public:
  enum class State : std::uint8_t { inactive, active, done };

  Operation() = default;
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;

  /// A persistent operation may be started again once it is inactive.
  void start() {
    activate();
    begin();
  }

  /// Does what can be done for a started operation now, and tells whether it is done.
  bool test() {
    if (state == State::done) return true;
    if (std::exchange(is_being_tested_, true)) return false;
    // An error handler of the program's may throw through here.
    const ScopeExit end([this] { is_being_tested_ = false; });
    if (advance()) state = State::done;
    return state == State::done;
  }

  /// `test` for one that nobody waits for. It must finish a receive that has been matched, since a later message or
  /// a collective may have told the program so.
  virtual bool test_as_orphan() { return test(); }

  /// The operation still has to be tested, and its completion then shows whether this has worked.
  virtual Result cancel() { return Result::bad_request; }

  /// Whether it is a send that a cancel may withdraw even when it is done, which makes it active again.
  virtual bool stays_cancellable() const { return false; }

  /// Queues what `start` would wait for, so that the copies for several operations run as one.
  virtual void prepare() {}

  /// Leaves what it has pending to the MPI, which is about to finalize.
  virtual void abandon() {}

  /// Ends its life. It returns to its pool, if it has one, for which it takes the lock itself.
  virtual void dispose() { delete this; }

  /// False if it ends without this rank's polling, so that a wait for it may sleep.
  virtual bool needs_polling() const { return true; }

  virtual bool may_receive() const { return true; }

  /// The operation that this one only observes, or else itself.
  virtual const Operation* observed() const { return this; }

  /// `start` for an operation that has been begun in another way.
  void activate() {
    state = State::active;
    completion = {};
  }

  /// Whether `test` is further up the stack. An error handler that was called from there may call MPI.
  bool is_being_tested() const { return is_being_tested_; }

  State state = State::inactive;
  bool is_persistent = false;
  bool is_passive = false;  ///< polling for messages sets its state, so that it needs no `test`
  Completion completion;
  std::uintptr_t communicator = 0;  ///< the binding's handle
  std::uint64_t frees_before = 0;   ///< of communicators, which tells apart those that have had that handle
  Operation* next_spare = nullptr;  ///< for its pool

 protected:
  virtual ~Operation() = default;

  /// `cancel` for an operation that ends as `inner` does.
  Result cancel_through(Operation& inner) {
    if (state == State::done && inner.stays_cancellable()) state = State::active;
    return state == State::active ? inner.cancel() : Result::ok;
  }

 private:
  virtual void begin() = 0;
  virtual bool advance() = 0;

  bool is_being_tested_ = false;
};

struct Dispose {
  void operator()(Operation* operation) const { operation->dispose(); }
};

template <class Kind = Operation>
using Owned = std::unique_ptr<Kind, Dispose>;

}  // namespace tutti::progress
