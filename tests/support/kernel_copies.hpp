#pragma once

#include <cstddef>
#include <functional>

// The tests stand in for the C library's process_vm_readv and process_vm_writev. Between threads they copy by loads and
// stores, which ThreadSanitizer sees and no sandbox forbids; between processes they call the kernel.

namespace tutti::test {

/// While it exists, `allow` runs before each copy, on the thread that copies. False makes the copy fail.
class KernelCopyHook {
 public:
  explicit KernelCopyHook(std::function<bool()> allow);
  KernelCopyHook(const KernelCopyHook&) = delete;
  KernelCopyHook& operator=(const KernelCopyHook&) = delete;
  ~KernelCopyHook();
};

}  // namespace tutti::test
