// The module for load_module: one sum and one barrier.

#include "job.h"

int run_module(void) {
  int provided = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
  check_sum(MPI_COMM_WORLD, 1);
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
