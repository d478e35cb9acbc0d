#pragma once

#include <atomic>
#include <bitset>
#include <mutex>
#include <optional>
#include <set>

#include "coll/fingerprint.hpp"
#include "coll/select/hier_algorithms.hpp"
#include "model/costs.hpp"
#include "transport/executor.hpp"

namespace tutti {

/// What the hierarchical teams of one rank have in common. Thread-safe.
class NetworkContext {
 public:
  struct Position {
    int job_rank;
    int home;             ///< the same for the ranks of one node, and for no others
    int mailboxes;        ///< ranges of tags, one per hierarchical team; as many as the tags allow
    int tag_classes = 1;  ///< how many tags there are for each lane of each mailbox
  };

  NetworkContext(const Settings& settings, Position own_position);

  /// The lowest free mailbox, or -1.
  int take_mailbox();
  void put_back(int mailbox);

  /// Added to the tags of a call's messages, so that those of another call do not match them.
  int tag_offset(Fingerprint fingerprint, std::uint64_t shift = 0) const {
    const auto tag_class = static_cast<int>((fingerprint.hash(position.tag_classes) + shift) % position.tag_classes);
    return tag_class * position.mailboxes * Executor::most_lanes;
  }

  /// Whether the settings leave this collective to the MPI.
  bool is_switched_off(Collective collective) const { return switched_off_[index_of(collective)]; }

  void count(Collective collective, std::string_view algorithm);
  /// The counts of calls, by collective and then in the order of `hier_algorithm_names`.
  std::vector<std::uint64_t> calls() const { return {calls_.begin(), calls_.end()}; }

  const Position position;
  /// The links' costs, by rank in the job. If they are set at all, that happens before any hierarchical team but the
  /// job's own has formed.
  std::optional<Costs> costs;
  int rdma_gigabits = 0;  ///< of the slowest node; 0 unless all have an RDMA device
  std::atomic<std::uint64_t> regroupings = 0;
  std::atomic<std::uint64_t> repaired_packets = 0;

 private:
  std::bitset<collective_count> switched_off_;
  std::mutex mutex_;
  int unused_mailbox_ = 0;
  std::set<int> free_mailboxes_;
  std::vector<std::atomic<std::uint64_t>> calls_;
};

}  // namespace tutti
