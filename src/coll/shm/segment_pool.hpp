#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "coll/shm/team_segment.hpp"
#include "memory/segment.hpp"

namespace tutti {

/// Allocates segments, one per team, from this rank's share of the node's arena of shared memory. A rank only ever
/// takes its own segments, so they stay in the memory near it and no lock is shared between processes. Thread-safe.
class SegmentPool {
 public:
  /// The arena's segments belong to the `node_size` ranks round-robin, so those in use lie at the arena's start.
  /// Without an arena there are no segments.
  SegmentPool(std::shared_ptr<const Segment> arena, int node_rank, int node_size);

  /// A segment that no peer reads any more, or null if all are taken.
  TeamSegment* take();

  /// `take` for a team that may never be used. Returns only a segment that has been used before, and only while most
  /// segments are free.
  TeamSegment* take_spare();

  /// Takes `segment` back. It is used again once every segment of its `team` has progressed to `end_call`.
  void retire(TeamSegment* segment, std::vector<TeamSegment*> team, std::uint64_t end_call);

  /// Segments are named between processes by their index in the arena.
  std::size_t index_of(const TeamSegment* segment) const { return segment - first_; }
  TeamSegment* at(std::size_t index) const {
    arena_->open((index + 1) * sizeof(TeamSegment));
    return first_ + index;
  }
  /// The node rank whose share holds this segment.
  int owner_of(const TeamSegment* segment) const { return static_cast<int>(index_of(segment) % node_size_); }

 private:
  struct Retired {
    TeamSegment* segment;
    std::vector<TeamSegment*> team;
    std::uint64_t end_call;
  };

  TeamSegment* take_retired();

  std::shared_ptr<const Segment> arena_;
  TeamSegment* first_;
  int node_rank_;
  int node_size_;
  std::size_t share_;
  std::mutex mutex_;
  std::size_t used_ = 0;
  std::vector<Retired> retired_;
};

}  // namespace tutti
