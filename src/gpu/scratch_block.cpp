#include "gpu/scratch_block.hpp"

namespace tutti::gpu {

bool ScratchBlock::prepare() {
  const std::scoped_lock lock(mutex_);
  if (base_ != 0) return true;
  const Address base = queue_.allocate(Space::device, 2 * part_bytes);
  if (base == 0) return false;
  queue_.share(base, handle_) ? void(base_ = base) : queue_.release(Space::device, base);
  return base_ != 0;
}

Block ScratchBlock::take(Use use, std::size_t bytes) {
  if (!prepare()) return nullptr;
  bytes = round_up(std::max(bytes, std::size_t{1}), 512);
  const std::size_t limit = use == Use::collectives ? part_bytes : 2 * part_bytes;
  std::size_t start = use == Use::collectives ? probe_bytes : part_bytes;
  {
    const std::scoped_lock lock(mutex_);
    for (auto next = taken_.lower_bound(start); next != taken_.end() && next->first < start + bytes; ++next)
      start = next->second;
    if (start + bytes > limit) return nullptr;
    taken_[start] = start + bytes;
  }
  return {reinterpret_cast<std::byte*>(base_ + start), [this, start](std::byte*) {
            const std::scoped_lock lock(mutex_);
            taken_.erase(start);
          }};
}

}  // namespace tutti::gpu
