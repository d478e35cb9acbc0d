#include "coll/shm/segment_pool.hpp"

#include <algorithm>

namespace tutti {

std::optional<ArenaIndex> SegmentPool::take(Need need) {
  const std::scoped_lock lock(mutex_);
  if (need == Need::spare && share_ - used_ + retired_.size() <= share_ / 2) return std::nullopt;
  // The most recently retired segment is the likeliest to be in the cache. A peer's segment may serve another team by
  // now, but then its progress counter is only higher.
  for (auto entry = retired_.rbegin(); entry != retired_.rend(); ++entry) {
    const auto finished = [&](ArenaIndex peer) {
      return arena_->segment(peer).progress.load().call >= entry->end_call;
    };
    if (!std::ranges::all_of(entry->team, finished)) continue;
    const ArenaIndex segment = entry->segment;
    retired_.erase(std::next(entry).base());
    return segment;
  }
  return used_ < share_ ? std::optional(arena_->index_of(used_++, node_rank_)) : std::nullopt;
}

void SegmentPool::retire(ArenaIndex segment, std::vector<ArenaIndex> team, std::uint64_t end_call) {
  const std::scoped_lock lock(mutex_);
  retired_.push_back({segment, std::move(team), end_call});
}

}  // namespace tutti
