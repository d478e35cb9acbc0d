#pragma once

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

 private:
  Descriptor file_;
  std::byte* data_ = nullptr;
  std::size_t bytes_ = 0;
};

/// The largest segment that this process's limits allow while leaving the program most of its address space.
std::size_t segment_allowance_bytes();

}  // namespace tutti
