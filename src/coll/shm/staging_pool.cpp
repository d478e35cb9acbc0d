#include "coll/shm/staging_pool.hpp"

#include <algorithm>

#include "base/assert.hpp"

namespace tutti {
namespace {

/// Teams that take turns should each keep an area. But every peer pays page tables for each area in use.
std::size_t areas_before_sharing(const Arena& arena) {
  return std::min(std::clamp<std::size_t>(64 / arena.ranks(), 1, 4), arena.rows());
}

}  // namespace

bool StagingQueue::has_been_read() const {
  for (std::uint64_t index = oldest; index != next; ++index) {
    const Use& use = allocations[index % allocations.size()].use;
    const auto is_past = [&](const TeamSegment* segment) { return use.sequence < segment->progress.load(); };
    // The lists of readers have ended with their team.
    if (team_ == &ended_team_ ? !std::ranges::all_of(ended_team_, is_past)
                              : !std::ranges::all_of(use.readers, is_past, [&](int rank) { return (*team_)[rank]; }))
      return false;
  }
  return true;
}

StagingQueue& StagingPool::take(const TeamSegments* team) {
  const std::scoped_lock lock(mutex_);
  for (StagingQueue& queue : queues_) {
    if (queue.try_resume(team)) return queue;
  }
  const bool shares = queues_.size() >= areas_before_sharing(*arena_);
  for (std::size_t tries = queues_.size(); tries > 0; --tries) {
    StagingQueue& queue = queues_[next_victim_++ % queues_.size()];
    if ((!shares && queue.team_ != &queue.ended_team_) || !queue.try_resume(queue.team_)) continue;
    if (queue.has_been_read()) {
      queue.oldest = queue.next;
      queue.team_ = team;
      return queue;
    }
    queue.pause(queue.team_);
  }
  const std::size_t row = queues_.size();
  TUTTI_ASSERT(row < arena_->rows());
  StagingQueue& queue = queues_.emplace_back(arena_->staging_area(arena_->index_of(row, node_rank_)), row);
  queue.team_ = team;
  return queue;
}

void StagingPool::forget(const TeamSegments* team) {
  const std::scoped_lock lock(mutex_);
  for (StagingQueue& queue : queues_) {
    if (queue.team_ != team) continue;
    queue.ended_team_ = *team;
    queue.oldest = std::max(queue.oldest + 1, queue.next) - 1;
    queue.pause(queue.team_ = &queue.ended_team_);
  }
}

}  // namespace tutti
