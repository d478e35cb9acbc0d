// Stands behind Tutti and counts the calls that reach the host.
#include <mpi.h>

#pragma GCC visibility push(default)

static int calls = 0;

int host_memory_calls(void) { return calls; }

int MPI_Alloc_mem(MPI_Aint bytes, MPI_Info info, void* result) {
  ++calls;
  return PMPI_Alloc_mem(bytes, info, result);
}

int MPI_Free_mem(void* block) {
  ++calls;
  return PMPI_Free_mem(block);
}
