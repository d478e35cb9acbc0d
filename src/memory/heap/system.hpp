#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstring>

// What the heap needs of the kernel. MPIs hook libc's mapping functions with code that locks and allocates, which must
// not run under the heap's lock or in a newly forked child. So these go straight to the kernel.

namespace tutti::heap_parts {

inline std::size_t page_bytes() { return getpagesize(); }

/// The mapping that a system call returned, or null.
inline std::byte* mapping_from(long result) { return result == -1 ? nullptr : reinterpret_cast<std::byte*>(result); }

inline std::byte* map(void* address, std::size_t bytes, long protection, long flags, long descriptor = -1) {
  return mapping_from(syscall(SYS_mmap, address, bytes, protection, flags | MAP_NORESERVE, descriptor, 0L));
}

inline std::byte* map_private(std::size_t bytes) {
  return map(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
}

inline std::byte* remap(void* from, std::size_t old_bytes, std::size_t bytes, long flags, void* to = nullptr) {
  return mapping_from(syscall(SYS_mremap, from, old_bytes, bytes, flags | MREMAP_MAYMOVE, to));
}

inline void unmap(void* address, std::size_t bytes) { syscall(SYS_munmap, address, bytes); }
inline void advise(void* address, std::size_t bytes, long advice) { syscall(SYS_madvise, address, bytes, advice); }

/// `free` must leave errno alone, and programs expect the same of a `malloc` that succeeds.
class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;
  ~KeepErrno() { errno = value_; }

 private:
  int value_ = errno;
};

/// Calls `visit` with the first 79 characters of each line of a file, if it can be read.
template <class Visit>
void for_each_line(const char* path, Visit visit) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  char chunk[1024];
  char line[80];
  std::size_t length = 0;
  for (ssize_t count = 0; (count = read(file, chunk, sizeof chunk)) > 0;) {
    for (ssize_t i = 0; i < count; ++i) {
      if (chunk[i] == '\n') {
        line[length] = '\0';
        length = 0;
        visit(line);
      } else if (length + 1 < sizeof line) {
        line[length++] = chunk[i];
      }
    }
  }
  close(file);
}

}  // namespace tutti::heap_parts
