// Makes its last collectives, and finalizes, in a handler of exit. They are its first on their type and communicator.

#include <stdlib.h>

#include "job.h"

static void finish(void) {
  check_sum(MPI_COMM_WORLD, 2);
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  double sum = 1;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);
  if (sum != size_of(comm)) MPI_Abort(MPI_COMM_WORLD, 1);
  MPI_Comm_free(&comm);
  MPI_Finalize();
}

int main(void) {
  MPI_Init(NULL, NULL);
  atexit(finish);
  check_sum(MPI_COMM_WORLD, 1);
  return 0;
}
