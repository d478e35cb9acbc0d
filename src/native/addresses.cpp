#include "native/addresses.hpp"

#include <algorithm>
#include <numeric>

namespace tutti::mpi {
namespace {

std::vector<int> ranks_in_job(GroupHandle peers) {
  GroupHandle job{};
  require(native.Comm_group(abi.comm_world, &job), "MPI_Comm_group");
  std::vector<int> ranks = translate(peers, job);
  native.Group_free(&job);
  std::ranges::replace(ranks, abi.undefined, Addresses::elsewhere);
  return ranks;
}

}  // namespace

Addresses::Addresses(CommHandle comm, const NodeGroup& node, bool wants_far_ranks) {
  int is_inter = 0;
  GroupHandle peers{};
  require(native.Comm_test_inter(comm, &is_inter), "MPI_Comm_test_inter");
  require((is_inter != 0 ? native.Comm_remote_group : native.Comm_group)(comm, &peers), "MPI_Comm_group");
  // Open MPI searches the whole second group for each rank that it translates.
  const std::vector<int> ranks = comm == abi.comm_world ? node.job_ranks : translate(node.handle, peers);
  if (wants_far_ranks) {
    far_ranks_ = ranks_in_job(peers);
    for (const int rank : ranks) {
      if (rank >= 0) far_ranks_[rank] = elsewhere;
    }
    if (std::ranges::count(far_ranks_, elsewhere) == std::ssize(far_ranks_)) far_ranks_.clear();
  }
  native.Group_free(&peers);

  std::vector<int> local_ranks(ranks.size());
  std::iota(local_ranks.begin(), local_ranks.end(), 0);
  std::erase_if(local_ranks, [&](int local_rank) { return ranks[local_rank] < 0; });
  if (local_ranks.empty()) return;
  const auto [lowest, highest] =
      std::ranges::minmax(local_ranks, {}, [&](int local_rank) { return ranks[local_rank]; });
  first_ = ranks[lowest];
  node_ranks_.resize(ranks[highest] - first_ + 1, elsewhere);
  for (const int local_rank : local_ranks)
    node_ranks_[ranks[local_rank] - first_] = static_cast<std::int16_t>(local_rank);
}

std::vector<int> Addresses::local_members() const {
  std::vector<int> members(node_ranks_.begin(), node_ranks_.end());
  std::erase(members, elsewhere);
  return members;
}

}  // namespace tutti::mpi
