#include "progress/kernel.hpp"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>

namespace tutti::progress {

bool Kernel::can_fence_all_threads() {
  const long commands = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
  return commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0;
}

bool Kernel::fence_all_threads() {
  const auto ask = [](int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; };
  // Registering takes milliseconds in a process with threads, so it is left to the first use, which most jobs lack.
  return ask(MEMBARRIER_CMD_PRIVATE_EXPEDITED) ||
         (ask(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) && ask(MEMBARRIER_CMD_PRIVATE_EXPEDITED));
}

void Kernel::await_zero(const Word& word) {
  while (word.load(std::memory_order_acquire) != 0) sched_yield();
}

void Kernel::sleep_while(Word& word, std::uint32_t value) { syscall(SYS_futex, &word, FUTEX_WAIT, value, nullptr); }

void Kernel::sleep_while(Word& word, std::uint32_t value, std::chrono::nanoseconds longest) {
  const timespec timeout{longest.count() / std::nano::den, longest.count() % std::nano::den};
  syscall(SYS_futex, &word, FUTEX_WAIT, value, &timeout);
}

void Kernel::wake(Word& word) { syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX); }

}  // namespace tutti::progress
