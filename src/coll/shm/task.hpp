#pragma once

#include <coroutine>
#include <cstdlib>
#include <utility>

#include "coll/call.hpp"
#include "coll/shm/context.hpp"

namespace tutti {

/// A running algorithm that can be suspended wherever it would wait: a coroutine of (Context&, const Call&) that
/// `co_await`s the channel. Its frame lives in the context, so a context runs one Task at a time.
class Task {
 public:
  struct promise_type {  // NOLINT(readability-identifier-naming): the language names it
    static void* operator new(std::size_t bytes, Context& context, const Call& /*call*/) {
      if (bytes > sizeof context.frame) std::abort();  // the size is constant per algorithm, so any test finds this
      return context.frame;
    }
    static void operator delete(void* /*frame*/) {}

    Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_value(Result value) { status = value; }
    void unhandled_exception() { throw; }

    template <class Wanted>
    struct Awaiter {
      Wanted wanted;
      bool await_ready() { return wanted.ready(); }
      void await_suspend(std::coroutine_handle<promise_type> task) {
        task.promise().wanted = &wanted;
        task.promise().ready = [](void* pending) { return static_cast<Wanted*>(pending)->ready(); };
      }
      decltype(auto) await_resume() { return wanted.result(); }
    };

    template <class Wanted>
    Awaiter<Wanted> await_transform(Wanted awaited) {
      return {awaited};
    }

    void* wanted = nullptr;
    bool (*ready)(void*) = [](void*) { return true; };
    Result status = Result::ok;
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (handle_) handle_.destroy();
  }

  bool done() const { return handle_.done(); }
  Result status() const { return handle_.promise().status; }

  /// Runs until the algorithm ends or would wait. False if it could make no progress.
  bool advance() {
    const promise_type& promise = handle_.promise();
    if (!promise.ready(promise.wanted)) return false;
    handle_.resume();
    return true;
  }

 private:
  explicit Task(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

  std::coroutine_handle<promise_type> handle_;
};

}  // namespace tutti
