// The memory that messages take on a node with many ranks. Each rank exchanges messages of 8 bytes to 8 KiB with six
// neighbours, or with all ranks.
// usage: message_memory six|all
// prints: KIB_IN_ALL_BY_RANK MOST_KIB_MAPPED_BY_ONE_RANK
#include <mpi.h>

#include <array>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

namespace {

/// In KiB: this process's share of the memory that it uses, and all that it has mapped. Both include its page tables.
std::array<long, 2> memory_now() {
  std::array<long, 2> kibibytes{};
  for (const char* path : {"/proc/self/smaps_rollup", "/proc/self/status"}) {
    std::ifstream file(path);
    std::string word;
    for (long value = 0; file >> word;) {
      const bool is_own = word == "Pss_Anon:" || word == "VmPTE:";
      if ((is_own || word == "Pss_Shmem:") && file >> value) kibibytes[0] += value;
      if ((is_own || word == "RssShmem:") && (is_own || file >> value)) kibibytes[1] += value;
    }
  }
  return kibibytes;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const bool is_to_all = argc > 1 && std::string(argv[1]) == "all";
  std::vector<int> steps = {1, ranks - 1, 5, ranks - 5, 25, ranks - 25};
  if (is_to_all) steps.clear();
  for (int step = 1; is_to_all && step < ranks; ++step) steps.push_back(step);
  constexpr int most_bytes = 8192;
  std::vector<char> data((steps.size() + 1) * most_bytes, 1);
  std::vector<MPI_Request> requests(2 * steps.size());

  MPI_Barrier(MPI_COMM_WORLD);
  const std::array<long, 2> before = memory_now();
  MPI_Barrier(MPI_COMM_WORLD);
  // Enough to go round every ring.
  for (int round = 0; round < 110; ++round) {
    const int bytes = 8 << round % 11;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const int step = (steps[i] % ranks + ranks) % ranks;
      MPI_Irecv(&data[(i + 1) * most_bytes], bytes, MPI_BYTE, (rank + ranks - step) % ranks, 0, MPI_COMM_WORLD,
                &requests[2 * i]);
      MPI_Isend(data.data(), bytes, MPI_BYTE, (rank + step) % ranks, 0, MPI_COMM_WORLD, &requests[2 * i + 1]);
    }
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  const std::array<long, 2> after = memory_now();
  long shares = after[0] - before[0];
  long mapped = after[1] - before[1];
  MPI_Allreduce(MPI_IN_PLACE, &shares, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &mapped, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
  if (rank == 0) std::printf("%ld %ld\n", shares / ranks, mapped);
  MPI_Finalize();
}
