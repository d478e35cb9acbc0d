#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "native/native.hpp"

namespace tutti::mpi {

/// The ranks of this job that share a node, by their rank on it.
struct NodeGroup {
  GroupHandle handle{};
  std::vector<int> job_ranks;
};

/// Which of the ranks that a communicator's messages go to are on this node.
class Addresses {
 public:
  static constexpr int elsewhere = -1;

  /// With no rank.
  Addresses() = default;

  Addresses(CommHandle comm, const NodeGroup& node);

  /// Its rank in the job, if it is one of the job's on another node. Otherwise `elsewhere`. One thread calls this at a
  /// time.
  int far_rank(CommHandle comm, int peer) const;
  bool may_be_far(int source) const {
    return source == abi.any_source ? has_far_ranks_ : source >= 0 && source < size_ && node_rank(source) == elsewhere;
  }

  /// Its rank on the node. Any number that is no rank is `elsewhere`.
  [[gnu::always_inline]] int node_rank(int peer) const {
    const std::size_t index = static_cast<std::size_t>(peer) - first_;
    return index < node_ranks_.size() ? node_ranks_[index] : elsewhere;
  }

  /// The ranks on the node of those that are there.
  std::vector<int> local_members() const;

 private:
  int first_ = 0;
  std::vector<std::int16_t> node_ranks_;
  int size_ = 0;
  bool has_far_ranks_ = false;
  mutable std::unordered_map<int, int> far_ranks_;
};

}  // namespace tutti::mpi
