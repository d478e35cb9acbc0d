// Makes one call of each kind that a profiling tool may want to see.

#include "job.h"

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  check_sum(copy, 1);
  MPI_Barrier(copy);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(copy, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
  MPI_Comm_free(&copy);
  MPI_Finalize();
  return 0;
}
