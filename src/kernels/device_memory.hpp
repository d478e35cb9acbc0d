#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// The engine gets a message in device memory as an ordinary Buffer, which is a copy in host memory. With these it can
// work while that copy is being made, or do without it. They throw Error if the device fails.

namespace tutti {

/// Brings a collective's input and takes away its result, stretch by stretch. A position counts within every block.
class Feed {
 public:
  /// Returns when the input before `end` is there. No byte of either side may be touched until it has been asked for.
  virtual void need(std::size_t end) = 0;
  void need_all() { need(SIZE_MAX); }

  /// The result before `end` is final.
  virtual void offer(std::size_t end) = 0;

 protected:
  ~Feed() = default;
};

/// One end of a message.
class DeviceMemory {
 public:
  /// What lets another process of the node read it.
  using Pass = std::array<std::uint64_t, 25>;

  /// False if no other process can.
  virtual bool show(Pass& pass) = 0;

  /// Makes the copy, unless that has been done. Thread-safe.
  virtual void fill() = 0;

  /// Receives the first `bytes` straight from another device. False if that is out of reach. Pulls that are started
  /// together run as one.
  virtual bool start_pull(const Pass& pass, std::size_t bytes) = 0;
  virtual void finish_pull() = 0;

 protected:
  ~DeviceMemory() = default;
};

}  // namespace tutti
