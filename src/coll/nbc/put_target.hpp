#pragma once

#include <atomic>

#include "kernels/buffer.hpp"
#include "memory/shared_heaps.hpp"

namespace tutti {

/// A receive block that a rank publishes, so that a waiting peer which has the data can deliver it while the owner
/// computes. The put target lies in the owner's heap.
class alignas(line_bytes) PutTarget {
 public:
  /// A smaller block takes less time to copy than to claim.
  static constexpr std::size_t least_bytes = 16 * kib;

  /// A put target that nobody can fill.
  PutTarget() = default;

  /// `to` must be contiguous.
  PutTarget(const SharedHeaps& shared_heaps, const Buffer& to)
      : is_in_heap_(shared_heaps.holds(to.data, to.bytes)),
        address_(is_in_heap_ ? shared_heaps.offset_of(to.data) : reinterpret_cast<std::uintptr_t>(to.data)),
        bytes_(to.bytes) {}

  enum class State : std::uint8_t { open, claimed, filled, withdrawn };

  /// Called by the owner, which copies the block itself if this returns `withdrawn`. Otherwise a peer has claimed or
  /// filled the target.
  State withdraw() {
    State state = State::open;
    return state_.compare_exchange_strong(state, State::withdrawn, std::memory_order_acquire) ? State::withdrawn
                                                                                              : state;
  }

  /// Called by a peer. `owner` is a rank on the node. False if `from` does not fit, the target is no longer open, or
  /// the kernel refuses the copy.
  bool fill(const SharedHeaps& shared_heaps, int owner, const Buffer& from) {
    if (from.bytes != bytes_ || !from.is_run() || !(is_in_heap_ || shared_heaps.peers().has_cma)) return false;
    std::byte* to =
        is_in_heap_ ? shared_heaps.object_at<std::byte>(owner, address_, bytes_) : shifted(nullptr, address_);
    State state = State::open;
    if (!state_.compare_exchange_strong(state, State::claimed, std::memory_order_acquire)) return false;
    if (is_in_heap_) copy_bytes(to, from.data, bytes_);
    const bool is_filled = is_in_heap_ || shared_heaps.peers().memory[owner].write(to, from.data, bytes_);
    state_.store(is_filled ? State::filled : State::open, std::memory_order_release);
    return is_filled;
  }

 private:
  std::atomic<State> state_ = State::open;
  bool is_in_heap_ = false;
  std::uint64_t address_ = 0;
  std::size_t bytes_ = SIZE_MAX;
};

}  // namespace tutti
