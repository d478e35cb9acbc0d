#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "memory/segment.hpp"
#include "coll/shm/team_segment.hpp"

namespace tutti {

/// Hands out one rank's share of the node's arena, a ring per team. A rank only ever takes its own rings, so they stay
/// in the memory near it and no lock is shared between processes. Thread-safe.
class RingPool {
 public:
  /// The `node_size` ranks own the arena's rings in turns, so those in use lie at its start. Without an arena there are
  /// no rings.
  RingPool(std::shared_ptr<const Segment> arena, int node_rank, int node_size);

  /// A ring that no peer reads any more, or null if all are taken.
  Ring* take();

  /// The same for a team that may never be used: only a ring that has served before, and only while most are free.
  Ring* take_spare();

  /// Takes `ring` back. It is used again once every ring of its `team` has progressed to `end_call`.
  void retire(Ring* ring, std::vector<Ring*> team, std::uint64_t end_call);

  /// Rings are named between processes by their index in the arena.
  std::size_t index_of(const Ring* ring) const { return ring - first_; }
  Ring* at(std::size_t index) const {
    arena_->open((index + 1) * sizeof(Ring));
    return first_ + index;
  }
  /// The node rank whose share holds this ring.
  int owner_of(const Ring* ring) const { return static_cast<int>(index_of(ring) % node_size_); }

 private:
  struct Retired {
    Ring* ring;
    std::vector<Ring*> team;
    std::uint64_t end_call;
  };

  Ring* take_retired();

  std::shared_ptr<const Segment> arena_;
  Ring* first_;
  int node_rank_;
  int node_size_;
  std::size_t share_;
  std::mutex mutex_;
  std::size_t used_ = 0;
  std::vector<Retired> retired_;
};

}  // namespace tutti
