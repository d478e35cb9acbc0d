#include "coll/shm/segment_pool.hpp"

#include <algorithm>

namespace tutti {

RingPool::RingPool(std::shared_ptr<const Segment> arena, int node_rank, int node_size)
    : arena_(std::move(arena)),
      first_(arena_ ? reinterpret_cast<Ring*>(arena_->data()) : nullptr),
      node_rank_(node_rank),
      node_size_(node_size),
      share_(arena_ ? arena_->bytes() / sizeof(Ring) / node_size : 0) {
  retired_.reserve(share_);
}

Ring* RingPool::take_retired() {
  // The latest is the likeliest to be in the cache. A peer's ring may serve another team by now, but then its progress
  // is only higher.
  for (auto entry = retired_.rbegin(); entry != retired_.rend(); ++entry) {
    const auto finished = [&](const Ring* peer) { return peer->progress.load().call >= entry->end_call; };
    if (!std::all_of(entry->team.begin(), entry->team.end(), finished)) continue;
    Ring* ring = entry->ring;
    retired_.erase(std::next(entry).base());
    return ring;
  }
  return nullptr;
}

Ring* RingPool::take_spare() {
  const std::scoped_lock lock(mutex_);
  return share_ - used_ + retired_.size() > share_ / 2 ? take_retired() : nullptr;
}

Ring* RingPool::take() {
  const std::scoped_lock lock(mutex_);
  if (Ring* ring = take_retired()) return ring;
  return used_ < share_ ? at(used_++ * node_size_ + node_rank_) : nullptr;
}

void RingPool::retire(Ring* ring, std::vector<Ring*> team, std::uint64_t end_call) {
  const std::scoped_lock lock(mutex_);
  retired_.push_back({ring, std::move(team), end_call});
}

}  // namespace tutti
