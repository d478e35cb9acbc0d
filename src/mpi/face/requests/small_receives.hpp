#pragma once

#include <array>

#include "mpi/face/registry.hpp"
#include "mpi/face/requests/message.hpp"

namespace tutti::mpi {

/// A receive that is too short for any message of the rendezvous protocol's. It gets a request to send only in error,
/// so the host has it as it is, and Tutti just looks at it as it ends.
struct SmallReceive {
  MPI_Request handle{};
  std::byte* data = nullptr;  ///< null in a free entry
  std::size_t bytes = 0;
  MPI_Comm comm{};
};

/// Those that are pending, in a program with one thread in MPI at a time.
class SmallReceives {
 public:
  bool is_empty() const { return count_ == 0; }
  bool is_full() const { return count_ == entries_.size() / 2; }

  [[gnu::always_inline]] void add(const SmallReceive& receive) {
    SmallReceive& entry = entries_[place_of(receive.handle)];
    count_ += entry.data == nullptr;
    entry = receive;
  }

  /// Forgets the receive with this handle. Its `data` is null if there was none.
  [[gnu::always_inline]] SmallReceive take(MPI_Request handle) {
    const std::size_t place = place_of(handle);
    const SmallReceive receive = entries_[place];
    if (receive.data == nullptr) return receive;
    entries_[place].data = nullptr;
    --count_;
    if (entries_[after(place)].data != nullptr) [[unlikely]]
      close_gap(place);
    return receive;
  }

 private:
  static constexpr int bits = 9;

  static std::size_t after(std::size_t place) { return (place + 1) % (1U << bits); }

  /// Where it is, or would go.
  std::size_t place_of(MPI_Request handle) const {
    std::size_t place = hash_of(handle) >> (64 - bits);
    while (entries_[place].data != nullptr && entries_[place].handle != handle) place = after(place);
    return place;
  }

  [[gnu::noinline]] void close_gap(std::size_t gap) {
    for (std::size_t place = after(gap); entries_[place].data != nullptr; place = after(place)) {
      const SmallReceive moved = std::exchange(entries_[place], {});
      entries_[place_of(moved.handle)] = moved;
    }
  }

  std::array<SmallReceive, 1U << bits> entries_{};
  std::size_t count_ = 0;
};

}  // namespace tutti::mpi
