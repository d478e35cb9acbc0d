// Usage: sum_until_stopped STOP_FILE SEED [stall]
// Prints each rank's process id, then sums until the file exists. With `stall`, the last rank never joins the first
// collective of a new communicator, so that its peers stay in the set-up.

#include <stdlib.h>
#include <unistd.h>

#include "job.h"

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  MPI_Init(NULL, NULL);
  const int rank = rank_in(MPI_COMM_WORLD);
  const int seed = atoi(argv[2]);
  check_sum(MPI_COMM_WORLD, seed);
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  const int stalls = argc > 3;
  if (!stalls) check_sum(comm, seed);
  printf("%d %d\n", rank, (int)getpid());
  fflush(stdout);
  while (stalls && rank == size_of(comm) - 1 && access(argv[1], F_OK) != 0) usleep(1000);

  for (int round = 0, stop = 0; !stop || round < 200; ++round) {
    check_sum(comm, seed + round % 1000);
    MPI_Barrier(comm);
    stop = access(argv[1], F_OK) == 0;
    MPI_Bcast(&stop, 1, MPI_INT, 0, comm);
  }
  MPI_Finalize();
  return 0;
}
