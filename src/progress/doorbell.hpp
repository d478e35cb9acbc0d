#pragma once

#include <cstdint>

namespace tutti::progress {

/// Wakes one thread, which may be of another process. It may lie in zeroed shared memory. No ring is lost: one that
/// comes after `await_more_than` has returned ends the next call. `System` is as for AsymmetricLock.
template <class System>
class BasicDoorbell {
 public:
  void ring() {
    rings_.fetch_add(1);
    System::wake(rings_);
  }

  /// Sleeps until it has rung more than `heard` times, and returns how often it has.
  std::uint32_t await_more_than(std::uint32_t heard) {
    for (;;) {
      if (const std::uint32_t rings = rings_.load(); rings != heard) return rings;
      System::sleep_while(rings_, heard);
    }
  }

 private:
  typename System::Word rings_{0};
};

}  // namespace tutti::progress
