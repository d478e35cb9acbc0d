#pragma once

#include <array>
#include <deque>
#include <mutex>
#include <span>
#include <vector>

#include "coll/shm/arena.hpp"

namespace tutti {

/// A list of ranks of a team. The list lives as long as the team's channel.
using Ranks = std::span<const int>;

/// The step that last used a slot or a part of a staging buffer, and the ranks that may still be reading it.
struct Use {
  SequenceNumber sequence;
  Ranks readers;
};

/// A team's segments, by rank. Its address stands for the team.
using TeamSegments = std::vector<const TeamSegment*>;

/// The owner's record of one staging area, whose buffer is a circular queue of allocations.
class StagingQueue {
 public:
  struct Allocation {
    std::uint64_t start;  ///< counts bytes without wrapping
    Use use;
  };

  StagingQueue(StagingArea& its_area, std::uint32_t its_row) : area(its_area), row(its_row) {}

  /// Starts a call of the team that has used it last. False if another team has it, or is looking at it.
  bool try_resume(const TeamSegments* team) {
    return idle_for_.compare_exchange_strong(team, nullptr, std::memory_order_acquire);
  }
  /// Ends that call.
  void pause(const TeamSegments* team) { idle_for_.store(team, std::memory_order_release); }

  StagingArea& area;
  const std::uint32_t row;
  std::size_t window_bytes = 0;  ///< how much of the buffer is in use; it only grows
  std::uint64_t head = 0;        ///< where the next allocation starts
  std::uint64_t oldest = 0;
  std::uint64_t next = 0;
  std::array<Allocation, 128> allocations{};

 private:
  friend class StagingPool;

  bool has_been_read() const;

  std::atomic<const TeamSegments*> idle_for_ = nullptr;  ///< null during a call
  const TeamSegments* team_ = nullptr;                   ///< `ended_team_` once that team has ended
  TeamSegments ended_team_;
};

/// Lends a rank's staging areas to its teams. A team keeps its area between calls. Another takes it over only when all
/// its payloads have been read, and else gets a new one, so no team ever waits for another. There is always a row left,
/// since each team has one. Thread-safe.
class StagingPool {
 public:
  StagingPool(const Arena* arena, int node_rank) : arena_(arena), node_rank_(node_rank) {}

  const Arena& arena() const { return *arena_; }

  /// For a call of `team`, which then has to `pause` it. Throws Error.
  StagingQueue& take(const TeamSegments* team);

  /// To be called between calls, before the team's list of segments changes or ends.
  void forget(const TeamSegments* team);

 private:
  const Arena* arena_;
  int node_rank_;
  std::mutex mutex_;
  std::deque<StagingQueue> queues_;
  std::size_t next_victim_ = 0;
};

}  // namespace tutti
