#include "memory/heap/heap_file.hpp"

#include <sys/stat.h>

#include "base/arithmetic.hpp"
#include "memory/heap/system.hpp"
#include "memory/limits.hpp"

namespace tutti::heap_parts {
namespace {

/// Under strict accounting a shared page is charged when first touched, and a refusal is then a SIGBUS.
bool accounting_is_strict() {
  bool strict = false;
  for_each_line("/proc/sys/vm/overcommit_memory", [&](const char* mode) { strict = mode[0] == '2'; });
  return strict;
}

/// The descriptor's number is above the standard streams, which may be closed now, and above those that scripts pick.
int create_memfd() {
  const int first = memfd_create("tutti-heap", MFD_CLOEXEC);
  if (first < 0) return -1;
  const int lowest = static_cast<int>(std::clamp<std::size_t>(soft_limit(RLIMIT_NOFILE) / 2, 3, 47));
  const int moved = fcntl(first, F_DUPFD_CLOEXEC, lowest);
  close(first);
  return moved;
}

}  // namespace

bool HeapFile::create(std::size_t bytes) {
  bytes_ = round_down(bytes, page_bytes());
  // Growing a file past the limit raises a signal rather than failing.
  if (bytes_ == 0 || bytes_ > soft_limit(RLIMIT_FSIZE) || accounting_is_strict()) return false;
  descriptor_ = create_memfd();
  if (descriptor_ < 0) return false;
  struct stat file {};
  if (fchmod(descriptor_, S_IRUSR | S_IWUSR) == 0 && ftruncate(descriptor_, static_cast<off_t>(bytes_)) == 0 &&
      fstat(descriptor_, &file) == 0) {
    base_ = map(nullptr, bytes_, PROT_NONE, MAP_SHARED, descriptor_);
  }
  if (base_ == nullptr) {
    close(descriptor_);
    return false;
  }
  device_ = file.st_dev;
  inode_ = file.st_ino;
  // A core dump would commit every untouched page.
  advise(base_, bytes_, MADV_DONTDUMP);
  return true;
}

void HeapFile::destroy() {
  unmap(base_, bytes_);
  close(descriptor_);
}

int HeapFile::descriptor() const {
  const KeepErrno keep;
  struct stat file {};
  const bool same = shared_ && fstat(descriptor_, &file) == 0 && file.st_dev == device_ && file.st_ino == inode_;
  return same ? descriptor_ : -1;
}

bool HeapFile::open_more(std::size_t end) {
  const KeepErrno keep;
  const Range more{open_bytes_, std::min(round_up(end, 2 * mib), bytes_)};
  if (mprotect(base_ + more.begin, more.bytes(), PROT_READ | PROT_WRITE) != 0) return false;
  // However a child comes about, it must not be able to write to its parent's blocks.
  if (shared_) advise(base_ + more.begin, more.bytes(), MADV_DONTFORK);
  open_bytes_ = more.end;
  return true;
}

bool HeapFile::discard(Range pages) const {
  const KeepErrno keep;
  // Through libc, where an MPI's hooks see it and drop these pages from their cache of registered memory.
  return madvise(base_ + pages.begin, pages.bytes(), shared_ ? MADV_REMOVE : MADV_DONTNEED) == 0;
}

void HeapFile::unprotect(Range range) const {
  const KeepErrno keep;
  const Range pages = range.inner_pages(page_bytes());
  mprotect(base_ + pages.begin, pages.bytes(), PROT_READ | PROT_WRITE);
}

bool HeapFile::replace_by(std::byte* copy) {
  if (descriptor() >= 0) close(descriptor_);
  shared_ = false;
  constexpr int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
  if (open_bytes_ < bytes_ && !map(base_ + open_bytes_, bytes_ - open_bytes_, PROT_NONE, anonymous | MAP_FIXED)) {
    return false;
  }
  // The child starts with a hole here, and an earlier fork handler may have mapped something into it.
  return open_bytes_ == 0 || (map(base_, open_bytes_, PROT_NONE, anonymous | MAP_FIXED_NOREPLACE) == base_ &&
                              remap(copy, open_bytes_, open_bytes_, MREMAP_FIXED, base_) == base_);
}

}  // namespace tutti::heap_parts
