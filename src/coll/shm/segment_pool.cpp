#include "coll/shm/segment_pool.hpp"

#include <algorithm>

namespace tutti {

SegmentPool::SegmentPool(std::shared_ptr<const Segment> arena, int node_rank, int node_size)
    : arena_(std::move(arena)),
      first_(arena_ ? reinterpret_cast<TeamSegment*>(arena_->data()) : nullptr),
      node_rank_(node_rank),
      node_size_(node_size),
      share_(arena_ ? arena_->bytes() / sizeof(TeamSegment) / node_size : 0) {
  retired_.reserve(share_);
}

TeamSegment* SegmentPool::take_retired() {
  // The most recently retired segment is the likeliest to be in the cache. A peer's segment may serve another team by
  // now, but then its progress counter is only higher.
  for (auto entry = retired_.rbegin(); entry != retired_.rend(); ++entry) {
    const auto finished = [&](const TeamSegment* peer) { return peer->progress.load().call >= entry->end_call; };
    if (!std::all_of(entry->team.begin(), entry->team.end(), finished)) continue;
    TeamSegment* segment = entry->segment;
    retired_.erase(std::next(entry).base());
    return segment;
  }
  return nullptr;
}

TeamSegment* SegmentPool::take_spare() {
  const std::scoped_lock lock(mutex_);
  return share_ - used_ + retired_.size() > share_ / 2 ? take_retired() : nullptr;
}

TeamSegment* SegmentPool::take() {
  const std::scoped_lock lock(mutex_);
  if (TeamSegment* segment = take_retired()) return segment;
  return used_ < share_ ? at(used_++ * node_size_ + node_rank_) : nullptr;
}

void SegmentPool::retire(TeamSegment* segment, std::vector<TeamSegment*> team, std::uint64_t end_call) {
  const std::scoped_lock lock(mutex_);
  retired_.push_back({segment, std::move(team), end_call});
}

}  // namespace tutti
