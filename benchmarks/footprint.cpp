// What a rank takes of the system: with one communicator, with 63 that have passed a few bytes, and once those have
// passed blocks of 4 KiB too. usage: footprint prints, for each of these: KIB_OF_PAGE_TABLES KIB_RESIDENT
// KIB_OF_ADDRESS_SPACE, as means over the ranks
#include <mpi.h>

#include <array>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

namespace {

long kibibytes_in(const char* path, const std::string& name) {
  std::ifstream file(path);
  long value = 0;
  for (std::string word; file >> word;) {
    if (word == name) file >> value;
  }
  return value;
}

void report(int rank, int ranks) {
  MPI_Barrier(MPI_COMM_WORLD);
  // A shared page counts for each of its users in equal parts.
  std::array sums = {kibibytes_in("/proc/self/status", "VmPTE:"), kibibytes_in("/proc/self/smaps_rollup", "Pss:"),
                     kibibytes_in("/proc/self/status", "VmSize:")};
  MPI_Allreduce(MPI_IN_PLACE, sums.data(), sums.size(), MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) std::printf("%ld %ld %ld\n", sums[0] / ranks, sums[1] / ranks, sums[2] / ranks);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  constexpr int long_bytes = 4096;
  std::vector<char> blocks(static_cast<std::size_t>(ranks) * long_bytes, 1);
  const auto use = [&](MPI_Comm comm, int bytes) {
    for (int call = 0; call < 2; ++call) MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, blocks.data(), bytes, MPI_BYTE, comm);
  };

  std::array<MPI_Comm, 63> comms{};
  for (MPI_Comm& comm : comms) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    use(comm, 4);
    if (&comm == comms.data()) report(rank, ranks);
  }
  report(rank, ranks);
  for (MPI_Comm comm : comms) use(comm, long_bytes);
  report(rank, ranks);
  MPI_Finalize();
}
