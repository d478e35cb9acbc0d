#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "coll/select/engine.hpp"
#include "memory/handover.hpp"

namespace tutti {

/// A shared table with an entry for each of a job's ranks on one node. Joining takes two exchanges of a few words,
/// whatever the job's size: a broadcast in the constructor, and an exchange that the caller makes before `close`.
///
/// The other ranks treat a rank that fails to join as if it were on another node.
class NodeMap {
 public:
  /// Enters this rank. Collective over the job; it throws Error only on the ranks that fail.
  NodeMap(Bootstrap& job, const OfferedHeap& heap, HandoverRoutes routes = {});

  /// Maps the arena. To be called after an exchange that no rank of the job leaves before all have entered it.
  void close(const Settings& settings);

  int rank() const { return rank_; }

  /// The node's ranks in the job, by their rank on the node.
  std::vector<int> job_ranks() const;

  /// Gains access to the other ranks' memory, without their help. The node's first caller reads the topology.
  NodePosition take_position(const Settings& settings, void (*poll_mpi)()) const;

 private:
  struct Head;
  struct RankInfo;
  struct Entry;

  Head& head() const;
  std::span<Entry> local_ranks() const;
  void survey() const;

  std::size_t capacity_;
  std::optional<Handover> handover_;
  Segment table_;
  int rank_ = 0;
  Heap* heap_;
  std::shared_ptr<const Segment> arena_;
};

}  // namespace tutti
