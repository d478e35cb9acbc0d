#include "mpi/face/addresses.hpp"

#include <algorithm>
#include <numeric>

namespace tutti::mpi {
namespace {

std::vector<int> ranks_in_job(MPI_Group peers) {
  MPI_Group job{};
  require(host.Comm_group(MPI_COMM_WORLD, &job), "MPI_Comm_group");
  std::vector<int> ranks = translate(peers, job);
  host.Group_free(&job);
  std::ranges::replace(ranks, MPI_UNDEFINED, Addresses::elsewhere);
  return ranks;
}

}  // namespace

Addresses::Addresses(MPI_Comm comm, MPI_Group node, int own_rank, bool wants_far_ranks) {
  int is_inter = 0;
  MPI_Group peers{};
  require(host.Comm_test_inter(comm, &is_inter), "MPI_Comm_test_inter");
  require((is_inter != 0 ? host.Comm_remote_group : host.Comm_group)(comm, &peers), "MPI_Comm_group");
  const std::vector<int> ranks = translate(node, peers);
  if (wants_far_ranks) {
    far_ranks_ = ranks_in_job(peers);
    for (const int rank : ranks) {
      if (rank >= 0) far_ranks_[rank] = elsewhere;
    }
    if (std::ranges::count(far_ranks_, elsewhere) == std::ssize(far_ranks_)) far_ranks_.clear();
  }
  host.Group_free(&peers);

  std::vector<int> residents(ranks.size());
  std::iota(residents.begin(), residents.end(), 0);
  std::erase_if(residents, [&](int resident) { return resident == own_rank || ranks[resident] < 0; });
  if (residents.empty()) return;
  const auto [lowest, highest] = std::ranges::minmax(residents, {}, [&](int resident) { return ranks[resident]; });
  first_ = ranks[lowest];
  node_ranks_.resize(ranks[highest] - first_ + 1, elsewhere);
  for (const int resident : residents) node_ranks_[ranks[resident] - first_] = static_cast<std::int16_t>(resident);
}

}  // namespace tutti::mpi
