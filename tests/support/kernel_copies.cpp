#include "support/kernel_copies.hpp"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace tutti::test {
namespace {

std::function<bool()> copy_hook;

ssize_t copy(long call, pid_t process, const iovec& local, const iovec& remote) {
  if (copy_hook && !copy_hook()) {
    errno = EPERM;
    return -1;
  }
  if (process != getpid()) return syscall(call, process, &local, 1, &remote, 1, 0);
  // The kernel too may copy less than it is asked to.
  const std::size_t bytes = std::min<std::size_t>(local.iov_len, 300'000);
  const bool reads = call == SYS_process_vm_readv;
  std::memcpy((reads ? local : remote).iov_base, (reads ? remote : local).iov_base, bytes);
  return static_cast<ssize_t>(bytes);
}

}  // namespace

KernelCopyHook::KernelCopyHook(std::function<bool()> allow) { copy_hook = std::move(allow); }
KernelCopyHook::~KernelCopyHook() { copy_hook = nullptr; }

}  // namespace tutti::test

ssize_t process_vm_readv(pid_t process, const iovec* local, unsigned long, const iovec* remote, unsigned long,
                         unsigned long) noexcept {
  return tutti::test::copy(SYS_process_vm_readv, process, *local, *remote);
}

ssize_t process_vm_writev(pid_t process, const iovec* local, unsigned long, const iovec* remote, unsigned long,
                          unsigned long) noexcept {
  return tutti::test::copy(SYS_process_vm_writev, process, *local, *remote);
}
