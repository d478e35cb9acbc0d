#pragma once

#include <atomic>

namespace tutti::progress {

/// A lock between an **owner**, which takes it all the time and with plain stores, and a **visitor**, which seldom
/// tries to. It is Dekker's protocol, in which the visitor pays for the fences of both: `System::fence_all_threads` is
/// membarrier(2). The owner may take it recursively. `System` is a parameter so that a model checker can run this code.
template <class System>
class AsymmetricLock {
 public:
  [[gnu::always_inline]] void lock() {
    if (!enter()) [[unlikely]]
      System::await_zero(has_visitor_);
  }
  [[gnu::always_inline]] bool try_lock() { return enter() || (unlock(), false); }
  [[gnu::always_inline]] void unlock() {
    depth_.store(depth_.load(std::memory_order_relaxed) - 1, std::memory_order_release);
  }

  /// For the visitor. It fails if the owner has the lock or is taking it.
  bool try_visit() {
    if (is_wanted()) return false;
    has_visitor_.store(1, std::memory_order_relaxed);
    if (System::fence_all_threads() && !is_wanted()) return true;
    end_visit();
    return false;
  }
  void end_visit() { has_visitor_.store(0, std::memory_order_release); }

  /// Tells the visitor that the owner is waiting.
  bool is_wanted() const { return depth_.load(std::memory_order_acquire) != 0; }

 private:
  /// False if the visitor may be inside.
  [[gnu::always_inline]] bool enter() {
    depth_.store(depth_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return has_visitor_.load(std::memory_order_acquire) == 0;
  }

  typename System::Word depth_{0};
  typename System::Word has_visitor_{0};
};

}  // namespace tutti::progress
