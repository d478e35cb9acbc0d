// A library that gives the MPI one query for all kinds of GPU, which raises an error for Level Zero, as in MPICH 3.4.

#include "job.h"

// NOLINTNEXTLINE(readability-identifier-naming): MPICH names it
int MPIX_GPU_query_support(int kind, int* is_supported) {
  *is_supported = 0;
  if (kind != 1) return MPI_SUCCESS;
  fputs("unknown kind\n", stdout);
  MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_ARG);
  return MPI_ERR_ARG;
}
