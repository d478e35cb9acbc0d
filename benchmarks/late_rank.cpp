// Shows how much of a core the others use while the last rank comes five seconds late to a barrier.
#include <mpi.h>

#include <chrono>
#include <cstdio>
#include <ctime>
#include <thread>

int main() {
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  // A first collective forms the team, and may wait inside the MPI for that.
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  const std::clock_t used = std::clock();
  if (rank == ranks - 1) std::this_thread::sleep_for(std::chrono::seconds(5));
  MPI_Barrier(MPI_COMM_WORLD);
  const double share = static_cast<double>(std::clock() - used) / CLOCKS_PER_SEC / (MPI_Wtime() - start);
  if (rank != ranks - 1) std::printf("rank %d used %.1f%% of a core while it waited\n", rank, 100 * share);
  MPI_Finalize();
}
