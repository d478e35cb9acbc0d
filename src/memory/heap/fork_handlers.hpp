#pragma once

#include <csignal>

namespace tutti {
class Heap;
}

namespace tutti::heap_parts {

/// The `pthread_atfork` handlers of heaps. Each library with a copy of this code handles the heaps that it created.
///
/// A child starts without the heap's pages, and its handler installs the snapshot. But libc, and handlers that were
/// registered earlier, run first and may touch a block: libc does if another thread's stack is such a block. So during
/// the fork a handler of SIGSEGV installs the snapshot on demand.
class ForkHandlers {
 public:
  /// False if the handlers cannot be registered.
  static bool watch(Heap& heap);

 private:
  static void prepare();
  static void in_parent();
  static void in_child();
  static void on_fault(int signal, siginfo_t* fault, void* context);
};

}  // namespace tutti::heap_parts
