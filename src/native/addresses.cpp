#include "native/addresses.hpp"

#include <algorithm>
#include <numeric>

namespace tutti::mpi {
namespace {

GroupHandle peers_in(CommHandle comm) {
  int is_inter = 0;
  GroupHandle peers{};
  require(native.Comm_test_inter(comm, &is_inter), "MPI_Comm_test_inter");
  require((is_inter != 0 ? native.Comm_remote_group : native.Comm_group)(comm, &peers), "MPI_Comm_group");
  return peers;
}

}  // namespace

Addresses::Addresses(CommHandle comm, const NodeGroup& node) {
  GroupHandle peers = peers_in(comm);
  // Open MPI searches the whole second group for each rank that it translates.
  const std::vector<int> ranks = comm == abi.comm_world ? node.job_ranks : translate(node.handle, peers);
  native.Group_size(peers, &size_);
  native.Group_free(&peers);

  std::vector<int> local_ranks(ranks.size());
  std::iota(local_ranks.begin(), local_ranks.end(), 0);
  std::erase_if(local_ranks, [&](int local_rank) { return ranks[local_rank] < 0; });
  has_far_ranks_ = std::ssize(local_ranks) < size_;
  if (local_ranks.empty()) return;
  const auto [lowest, highest] =
      std::ranges::minmax(local_ranks, {}, [&](int local_rank) { return ranks[local_rank]; });
  first_ = ranks[lowest];
  node_ranks_.resize(ranks[highest] - first_ + 1, elsewhere);
  for (const int local_rank : local_ranks)
    node_ranks_[ranks[local_rank] - first_] = static_cast<std::int16_t>(local_rank);
}

int Addresses::far_rank(CommHandle comm, int peer) const {
  if (peer < 0 || !may_be_far(peer)) return elsewhere;
  if (const auto known = far_ranks_.find(peer); known != far_ranks_.end()) return known->second;
  GroupHandle peers = peers_in(comm);
  GroupHandle job = peers_in(abi.comm_world);
  int rank = 0;
  require(native.Group_translate_ranks(peers, 1, &peer, job, &rank), "MPI_Group_translate_ranks");
  native.Group_free(&job);
  native.Group_free(&peers);
  return far_ranks_[peer] = rank != abi.undefined ? rank : elsewhere;
}

std::vector<int> Addresses::local_members() const {
  std::vector<int> members(node_ranks_.begin(), node_ranks_.end());
  std::erase(members, elsewhere);
  return members;
}

}  // namespace tutti::mpi
