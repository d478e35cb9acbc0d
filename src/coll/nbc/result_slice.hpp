#pragma once

#include <atomic>
#include <cstdint>

#include "base/arithmetic.hpp"
#include "base/collective.hpp"

namespace tutti {

/// One rank's slice of the result of a long allreduce, which lies behind that rank's send copy. The first rank to claim
/// it reduces it, and the others copy it. So a rank reads about 2n bytes in place of P n, and one that is alone in the
/// call claims all slices.
class alignas(line_bytes) ResultSlice {
 public:
  /// The memory of each rank's slice, or 0 if the call has none. It does not depend on the datatype, in which the ranks
  /// of a faulty program may differ.
  static constexpr std::size_t bytes_for(Collective collective, std::size_t block_bytes, int ranks) {
    // Reading this much less outweighs a second round of flags.
    constexpr std::size_t least_saved_bytes = 32 * kib;
    constexpr std::size_t least_slice_bytes = 4 * line_bytes;
    const auto count = static_cast<std::size_t>(ranks);
    if (collective != Collective::allreduce || ranks < 3 || (count - 2) * block_bytes < least_saved_bytes ||
        block_bytes < count * least_slice_bytes)
      return 0;
    return sizeof(ResultSlice) + round_up(divide_up(block_bytes, count), line_bytes) + line_bytes;
  }

  explicit ResultSlice(std::size_t its_length) : length(its_length) {}

  bool claim() {
    State state = State::open;
    return state_.load(std::memory_order_relaxed) == state &&
           state_.compare_exchange_strong(state, State::claimed, std::memory_order_relaxed);
  }
  void publish() { state_.store(State::reduced, std::memory_order_release); }
  bool is_reduced() const { return state_.load(std::memory_order_acquire) == State::reduced; }

  std::byte* data() { return reinterpret_cast<std::byte*>(this + 1); }

  const std::size_t length;  ///< of each slice but the last ones, as the owner cuts the vector

 private:
  enum class State : std::uint8_t { open, claimed, reduced };

  std::atomic<State> state_ = State::open;
};

}  // namespace tutti
