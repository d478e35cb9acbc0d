// Counts the calls that Tutti passes on to the MPI.
#include <mpi.h>

#include "support/below_tutti.h"

static int calls = 0;
static int (*native_allocate)(MPI_Aint, MPI_Info, void*);
static int (*native_free)(void*);

__attribute__((visibility("default"))) int host_memory_calls(void) { return calls; }

static int count_allocation(MPI_Aint bytes, MPI_Info info, void* result) {
  ++calls;
  return native_allocate(bytes, info, result);
}

static int count_free(void* block) {
  ++calls;
  return native_free(block);
}

__attribute__((constructor)) static void watch(void) {
  *(void**)&native_allocate = replace_native("PMPI_Alloc_mem", count_allocation);
  *(void**)&native_free = replace_native("PMPI_Free_mem", count_free);
}
