#pragma once

#include <cstdint>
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

  /// With every rank elsewhere.
  Addresses() = default;

  Addresses(CommHandle comm, const NodeGroup& node, bool wants_far_ranks = false);

  /// Its rank in the job, if it is on another node and such were wanted. Otherwise `elsewhere`.
  int far_rank(int peer) const {
    return static_cast<std::size_t>(peer) < far_ranks_.size() ? far_ranks_[peer] : elsewhere;
  }
  bool may_be_far(int source) const {
    return source == abi.any_source ? !far_ranks_.empty() : far_rank(source) != elsewhere;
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
  std::vector<int> far_ranks_;
};

}  // namespace tutti::mpi
