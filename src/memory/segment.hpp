#pragma once

#include <sys/mman.h>

#include <atomic>
#include <cstddef>

#include "base/descriptor.hpp"

namespace tutti {

/// A mapping of anonymous shared memory. It has no name in any file system, so it vanishes with its last user, and its
/// pages are committed when first touched.
class Segment {
 public:
  /// Throws Error if the system or a limit of this process refuses.
  static Segment create(std::size_t bytes);

  /// Maps the segment that another process made. `protection` may also be PROT_NONE.
  Segment(Descriptor file, std::size_t bytes, int protection = PROT_READ | PROT_WRITE, std::size_t offset = 0);
  Segment(Segment&& other) noexcept;
  Segment& operator=(Segment&&) = delete;
  ~Segment();

  std::byte* data() const { return data_; }
  std::size_t bytes() const { return bytes_; }
  int descriptor() const { return file_.get(); }
  /// Makes the file `bytes` longer than this mapping, and maps that part, with no access as yet. All processes that do
  /// so must give the same size. It closes the descriptor.
  Segment extension(std::size_t bytes);
  /// Makes the first `bytes` accessible. `mlockall` commits all accessible pages. Thread-safe; throws Error.
  void open(std::size_t bytes) const {
    if (bytes > open_bytes_.load(std::memory_order_acquire)) [[unlikely]]
      open_more(bytes);
  }
  /// The mapping stays.
  void close_descriptor() { file_ = Descriptor(); }

 private:
  void open_more(std::size_t bytes) const;

  Descriptor file_;
  std::byte* data_ = nullptr;
  std::size_t bytes_ = 0;
  mutable std::atomic<std::size_t> open_bytes_ = 0;
};

/// The most that one part of Tutti may map while leaving the program most of its address space.
std::size_t address_allowance_bytes();

/// `address_allowance_bytes` for a segment that this process creates, which the limit on file sizes also bounds.
std::size_t segment_allowance_bytes();

}  // namespace tutti
