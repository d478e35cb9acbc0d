#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "coll/shm/arena.hpp"

namespace tutti {

/// Allocates segments, one per team, from this rank's share of the node's arena. A rank only ever takes its own
/// segments, so they stay in the memory near it and no lock is shared between processes. Thread-safe.
class SegmentPool {
 public:
  /// Without an arena there are no segments.
  SegmentPool(const Arena* arena, int node_rank)
      : arena_(arena), node_rank_(node_rank), share_(arena != nullptr ? arena->rows() : 0) {}

  /// A team that may never be used gets a segment only while most are free.
  enum class Need : bool { spare, sure };

  /// A segment that no peer reads any more, unless all are taken.
  std::optional<ArenaIndex> take(Need need = Need::sure);

  /// Takes `segment` back. It is used again once every segment of its `team` has progressed to `end_call`.
  void retire(ArenaIndex segment, std::vector<ArenaIndex> team, std::uint64_t end_call);

 private:
  struct Retired {
    ArenaIndex segment;
    std::vector<ArenaIndex> team;
    std::uint64_t end_call;
  };

  const Arena* arena_;
  int node_rank_;
  std::size_t share_;
  std::mutex mutex_;
  std::size_t used_ = 0;
  std::vector<Retired> retired_;
};

}  // namespace tutti
