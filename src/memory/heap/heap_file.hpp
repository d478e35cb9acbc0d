#pragma once

#include <sys/types.h>

#include "memory/heap/span.hpp"

namespace tutti::heap_parts {

/// The memory behind a heap: a mapped memfd, or in a forked child private pages at the same address. Nothing but
/// sharing depends on the descriptor, since a program may close what it did not open.
class HeapFile {
 public:
  /// False if the system or a limit of this process refuses.
  bool create(std::size_t bytes);
  void destroy();

  std::byte* base() const { return base_; }
  std::size_t bytes() const { return bytes_; }
  bool is_shared() const { return shared_; }

  /// The file's descriptor, or negative if that number no longer stands for this file.
  int descriptor() const;

  /// Only a prefix is accessible, so that `mlockall` does not commit the whole file.
  std::size_t open_bytes() const { return open_bytes_; }
  bool open_up_to(std::size_t end) { return end <= open_bytes_ || open_more(end); }

  /// Returns whole pages to the system, after which they hold zeros. Fails if they are locked.
  bool discard(Range pages) const;

  /// Undoes any `mprotect` of the pages inside the range.
  void unprotect(Range range) const;

  /// Puts `copy`, a private mapping of `open_bytes`, in the file's place. For a forked child.
  bool replace_by(std::byte* copy);

 private:
  bool open_more(std::size_t end);

  std::byte* base_ = nullptr;
  std::size_t bytes_ = 0;
  std::size_t open_bytes_ = 0;
  bool shared_ = true;
  int descriptor_ = -1;
  dev_t device_ = 0;
  ino_t inode_ = 0;
};

}  // namespace tutti::heap_parts
