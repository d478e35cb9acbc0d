// Usage: looked_up LIBRARY
// Is not linked to MPI. Like ctypes, it opens a library, and takes each function from that handle.

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

static void* library;

#define LOOKED_UP(name) ((__typeof__(name)*)dlsym(library, #name))

#ifdef OPEN_MPI
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)dlsym(library, #global))
#endif

int main(int argc, char** argv) {
  if (argc != 2 || (library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL)) == NULL) return 2;
  LOOKED_UP(MPI_Init)(NULL, NULL);
  LOOKED_UP(PMPI_Barrier)(MPI_COMM_WORLD);
  int sum = 21;
  MPI_Request request;
  LOOKED_UP(MPI_Iallreduce)(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  LOOKED_UP(PMPI_Wait)(&request, MPI_STATUS_IGNORE);
  printf("%d\n", sum);
  return LOOKED_UP(MPI_Finalize)();
}
