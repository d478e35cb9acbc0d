#pragma once

#include <sys/mman.h>

#include <cstddef>

#include "base/descriptor.hpp"

namespace tutti {

/// A mapping of anonymous shared memory. It has no name in any file system, so it vanishes with its last user, and its
/// pages are committed when first touched.
class Segment {
 public:
  /// Throws Error if the system or a limit of this process refuses.
  static Segment create(std::size_t bytes);

  /// Maps the segment that another process made.
  Segment(Descriptor file, std::size_t bytes);
  Segment(Segment&& other) noexcept;
  Segment& operator=(Segment&&) = delete;
  ~Segment();

  std::byte* data() const { return data_; }
  std::size_t bytes() const { return bytes_; }
  int descriptor() const { return file_.get(); }
  /// Makes the file `bytes` longer than this mapping, and gives up its descriptor. All processes that do so must give
  /// the same size.
  Descriptor extend(std::size_t bytes);
  /// The mapping stays.
  void close_descriptor() { file_ = Descriptor(); }

 private:
  Descriptor file_;
  std::byte* data_ = nullptr;
  std::size_t bytes_ = 0;
};

/// Maps a range of a file of shared memory, which neither a forked child nor a core dump gets. It replaces what is at
/// `place`, if that is given. Throws Error.
std::byte* map_shared(const Descriptor& file, std::size_t offset, std::size_t bytes, int protection,
                      void* place = nullptr);

/// The most that one part of Tutti may map while leaving the program most of its address space.
std::size_t address_allowance_bytes();

/// `address_allowance_bytes` for a segment that this process creates, which the limit on file sizes also bounds.
std::size_t segment_allowance_bytes();

}  // namespace tutti
