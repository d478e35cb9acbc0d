#include "coll/nbc/control_block.hpp"

namespace tutti {

ControlBlock* ControlBlocks::take() {
  if (!is_usable_) return nullptr;
  const std::scoped_lock lock(mutex_);
  if (untouched_.empty()) return reinterpret_cast<ControlBlock*>(shared_heaps_.allocate_zeroed(sizeof(ControlBlock)));
  ControlBlock* control_block = untouched_.back();
  untouched_.pop_back();
  return control_block;
}

void ControlBlocks::put_back(ControlBlock* control_block) {
  const std::scoped_lock lock(mutex_);
  if (control_block != nullptr) untouched_.push_back(control_block);
}

void ControlBlocks::retire(ControlBlock* control_block, std::vector<void*> blocks, std::uint32_t peers) {
  const std::scoped_lock lock(mutex_);
  retired_.push_back({control_block, std::move(blocks), peers});
  if (retired_.size() < next_sweep_) return;
  std::erase_if(retired_, [&](const Retired& old) {
    if (old.control_block->departures.load(std::memory_order_acquire) < old.peers) return false;
    for (void* block : old.blocks) shared_heaps_.release(block);
    shared_heaps_.release(old.control_block);
    return true;
  });
  next_sweep_ = retired_.size() + retired_.size() / 2;
}

bool ControlBlocks::reserve(std::size_t bytes) {
  if ((reserved_bytes_ += bytes) <= persistent_cap_bytes) return true;
  end_reservation(bytes);
  return false;
}

}  // namespace tutti
