#include "memory/heap/fork_handlers.hpp"

#include <utility>

#include "memory/heap.hpp"
#include "memory/heap/system.hpp"

namespace tutti::heap_parts {
namespace {

// Held from before a fork until after it. Guards the variables below.
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
Heap* newest = nullptr;
pid_t parent = 0;
struct sigaction programs_action;
sigset_t programs_mask;

void catch_faults(void (*handler)(int, siginfo_t*, void*)) {
  sigaction(SIGSEGV, nullptr, &programs_action);
  struct sigaction action = programs_action;
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | (programs_action.sa_flags & (SA_ONSTACK | SA_NODEFER | SA_RESTART));
  sigaction(SIGSEGV, &action, nullptr);
  sigset_t faults;
  sigemptyset(&faults);
  sigaddset(&faults, SIGSEGV);
  pthread_sigmask(SIG_UNBLOCK, &faults, &programs_mask);
}

void stop_catching(void (*handler)(int, siginfo_t*, void*)) {
  // The program may have set a handler of its own meanwhile.
  struct sigaction current {};
  sigaction(SIGSEGV, nullptr, &current);
  if (current.sa_sigaction == handler) sigaction(SIGSEGV, &programs_action, nullptr);
  if (sigismember(&programs_mask, SIGSEGV) != 1) return;
  sigset_t faults;
  sigemptyset(&faults);
  sigaddset(&faults, SIGSEGV);
  pthread_sigmask(SIG_BLOCK, &faults, nullptr);
}

}  // namespace

bool ForkHandlers::watch(Heap& heap) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static bool registered = false;
  pthread_once(&once, [] { registered = pthread_atfork(prepare, in_parent, in_child) == 0; });
  if (!registered) return false;
  pthread_mutex_lock(&mutex);
  heap.older_ = std::exchange(newest, &heap);
  pthread_mutex_unlock(&mutex);
  return true;
}

void ForkHandlers::prepare() {
  const KeepErrno keep;
  // Taking the snapshot reads files, which must not become a point at which `fork` can be cancelled.
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  pthread_mutex_lock(&mutex);
  for (Heap* heap = newest; heap != nullptr; heap = heap->older_) heap->before_fork();
  parent = getpid();
  catch_faults(on_fault);
  pthread_setcancelstate(cancel_state, nullptr);
}

void ForkHandlers::in_parent() {
  const KeepErrno keep;
  stop_catching(on_fault);
  for (Heap* heap = newest; heap != nullptr; heap = heap->older_) heap->after_fork_in_parent();
  pthread_mutex_unlock(&mutex);
}

void ForkHandlers::in_child() {
  const KeepErrno keep;
  for (Heap* heap = newest; heap != nullptr; heap = heap->older_) heap->after_fork_in_child();
  stop_catching(on_fault);
  pthread_mutex_unlock(&mutex);
}

void ForkHandlers::on_fault(int signal, siginfo_t* fault, void* context) {
  const KeepErrno keep;
  for (Heap* heap = newest; heap != nullptr && getpid() != parent; heap = heap->older_) {
    if (heap->file_.is_shared() && heap->contains(fault->si_addr)) return heap->snapshot_.install(heap->file_);
  }
  if (programs_action.sa_handler == SIG_DFL || programs_action.sa_handler == SIG_IGN) {
    sigaction(SIGSEGV, &programs_action, nullptr);
    raise(signal);
  } else if ((programs_action.sa_flags & SA_SIGINFO) != 0) {
    programs_action.sa_sigaction(signal, fault, context);
  } else {
    programs_action.sa_handler(signal);
  }
}

}  // namespace tutti::heap_parts
