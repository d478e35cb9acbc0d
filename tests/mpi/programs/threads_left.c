// Exchanges a large message, and prints how many threads the process has after MPI_Finalize.
#include <glob.h>
#include <mpi.h>
#include <stdio.h>

int main(void) {
  static char out[1 << 20];
  static char in[sizeof out];
  int rank = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Isend(out, sizeof out, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, &request);
  MPI_Recv(in, sizeof in, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Finalize();

  glob_t threads;
  if (glob("/proc/self/task/*", 0, NULL, &threads) != 0) return 1;
  printf("%zu\n", threads.gl_pathc);
}
