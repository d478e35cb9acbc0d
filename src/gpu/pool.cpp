#include "gpu/pool.hpp"

#include <algorithm>
#include <bit>

#include "base/arithmetic.hpp"

namespace tutti::gpu {

Block Pool::take(std::size_t bytes) {
  // With four sizes per power of two, rounding up wastes at most a fifth.
  bytes = round_up(std::max(bytes, std::size_t{1}), std::max(std::bit_floor(bytes) / 4, 4 * kib));
  Address address = reuse(bytes);
  if (address == 0) address = queue_.allocate(space_, bytes);
  if (address == 0) {
    trim(0);
    address = queue_.allocate(space_, bytes);
  }
  if (address == 0) throw std::bad_alloc();
  return {reinterpret_cast<std::byte*>(address), [this, address, bytes](std::byte*) { put_back({address, bytes}); }};
}

Address Pool::reuse(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(idle_, bytes, &Idle::bytes);
  if (found == idle_.end()) return 0;
  const Address address = found->address;
  idle_.erase(found);
  idle_bytes_ -= bytes;
  return address;
}

void Pool::put_back(Idle block) {
  if (block.bytes > most_idle_bytes_) return queue_.release(space_, block.address);
  {
    const std::scoped_lock lock(mutex_);
    idle_.push_front(block);
    idle_bytes_ += block.bytes;
  }
  trim(most_idle_bytes_);
}

void Pool::trim(std::size_t most_bytes) {
  const std::scoped_lock lock(mutex_);
  for (; idle_bytes_ > most_bytes; idle_.pop_back()) {
    queue_.release(space_, idle_.back().address);
    idle_bytes_ -= idle_.back().bytes;
  }
}

}  // namespace tutti::gpu
