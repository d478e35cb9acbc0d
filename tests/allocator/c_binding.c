// Lets the Fortran program allocate and free through the C binding.
#include <mpi.h>

void* allocate_in_c(MPI_Aint bytes) {
  void* block = 0;
  MPI_Alloc_mem(bytes, MPI_INFO_NULL, &block);
  return block;
}

void free_in_c(void* block) { MPI_Free_mem(block); }
