#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "coll/select/engine.hpp"
#include "memory/handover.hpp"
#include "p2p/rendezvous/rendezvous.hpp"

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
  /// That of the rank that came first.
  int first_process() const;

  /// The node's ranks in the job, by their rank on the node.
  std::vector<int> job_ranks() const;

  /// Whether this rank shares its CPUs with other ranks.
  bool is_oversubscribed() const;

  /// Enters this rank as a user of the GPU with this key, which is not 0, in place of any other. Returns how many of
  /// the node's ranks have done so by now.
  int count_users_of_gpu(std::uint64_t key) const;

  /// A rank's end of the rendezvous protocol, or null if the ranks cannot reach each other's heaps.
  std::unique_ptr<Rendezvous> open_rendezvous(const Settings& settings) const;

  /// The node's first caller reads the topology. Neither this nor the former needs the help of other ranks.
  NodePosition take_position(const Settings& settings, void (*poll_mpi)()) const;

 private:
  struct Head;
  struct RankInfo;
  struct Entry;

  Head& head() const;
  std::span<Entry> local_ranks() const;
  void survey() const;
  const std::shared_ptr<const Peers>& peers(const Settings& settings) const;

  std::size_t capacity_;
  std::optional<Handover> handover_;
  Segment table_;
  int rank_ = 0;
  Heap* heap_;
  // Each is worked out when first needed.
  mutable std::optional<bool> is_oversubscribed_;
  mutable std::shared_ptr<const Peers> peers_;
  std::shared_ptr<const Arena> arena_;
};

}  // namespace tutti
