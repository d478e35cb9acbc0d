#include "coll/nbc/control_block.hpp"

namespace tutti {

Anchor* Anchors::take() {
  if (!is_usable_) return nullptr;
  const std::scoped_lock lock(mutex_);
  if (untouched_.empty()) return reinterpret_cast<Anchor*>(commons_.allocate_zeroed(sizeof(Anchor)));
  Anchor* anchor = untouched_.back();
  untouched_.pop_back();
  return anchor;
}

void Anchors::put_back(Anchor* anchor) {
  const std::scoped_lock lock(mutex_);
  if (anchor != nullptr) untouched_.push_back(anchor);
}

void Anchors::retire(Anchor* anchor, std::vector<void*> blocks, std::uint32_t peers) {
  const std::scoped_lock lock(mutex_);
  retired_.push_back({anchor, std::move(blocks), peers});
  if (retired_.size() < next_sweep_) return;
  std::erase_if(retired_, [&](const Retired& old) {
    if (old.anchor->departures.load(std::memory_order_acquire) < old.peers) return false;
    for (void* block : old.blocks) commons_.release(block);
    commons_.release(old.anchor);
    return true;
  });
  next_sweep_ = retired_.size() + retired_.size() / 2;
}

bool Anchors::reserve(std::size_t bytes) {
  if ((reserved_bytes_ += bytes) <= persistent_cap_bytes) return true;
  end_reservation(bytes);
  return false;
}

}  // namespace tutti
