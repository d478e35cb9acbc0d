// A module for load_module that brings MPI's functions for one process, as sequential MUMPS does.

#include <stdio.h>

// NOLINTBEGIN(readability-identifier-naming): MPI names them
int MPI_Init(void) { return 1; }
int MPI_Allreduce(void) { return 2; }
int mpi_allreduce_(void) { return 3; }
// NOLINTEND(readability-identifier-naming)

int run_module(void) { return printf("stubs %d %d %d\n", MPI_Init(), MPI_Allreduce(), mpi_allreduce_()) < 0; }
