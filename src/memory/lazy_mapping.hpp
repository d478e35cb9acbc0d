#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <span>
#include <vector>

#include "base/descriptor.hpp"

namespace tutti {

/// A range of a sparse shared file that takes address space only as far as it has been opened. It grows by mapping a
/// longer **view** of the same pages, so earlier addresses stay valid. Thread-safe.
class LazyMapping {
 public:
  /// `reserved` maps the whole range at once, without access, so that a byte has only one address.
  enum class Addresses : bool { on_demand, reserved };

  /// `offset` is a multiple of the page size. The descriptor is not needed afterwards. Throws Error.
  LazyMapping(const Descriptor& file, std::size_t offset, std::size_t bytes,
              Addresses addresses = Addresses::on_demand);
  LazyMapping(const LazyMapping&) = delete;
  LazyMapping& operator=(const LazyMapping&) = delete;
  ~LazyMapping();

  std::size_t bytes() const { return bytes_; }

  /// An address of the range's start from which the first `end` bytes are accessible. Throws Error.
  std::byte* open(std::size_t end) const {
    if (end > open_bytes_.load(std::memory_order_acquire)) [[unlikely]]
      open_more(end);
    return data_.load(std::memory_order_acquire);
  }

 private:
  void open_more(std::size_t end) const;

  std::size_t bytes_;
  mutable std::atomic<std::byte*> data_ = nullptr;
  mutable std::atomic<std::size_t> open_bytes_ = 0;
  mutable std::mutex mutex_;
  mutable std::vector<std::span<std::byte>> views_;  ///< the longest last
};

}  // namespace tutti
