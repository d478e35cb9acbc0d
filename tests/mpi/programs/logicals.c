// Prints the flag that Fortran's MPI_Test gives for a request of Tutti's, and checks that reductions of LOGICALs on two
// ranks give the MPI's own value for true.

#include <dlfcn.h>

#include "job.h"

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Barrier(MPI_COMM_WORLD);
#ifndef MPI_ABI_VERSION
  void (*test)(MPI_Fint*, MPI_Fint*, MPI_Status*, MPI_Fint*) = NULL;
  *(void**)&test = dlsym(dlopen(NULL, RTLD_LAZY), "mpi_test_f08_");
  MPI_Request request;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  MPI_Fint handle = MPI_Request_c2f(request);
  MPI_Fint flag = 0;
  MPI_Status status;
  while (flag == 0) test(&handle, &flag, &status, NULL);
  printf("flag %d\n", flag);
#endif

  const int one = 1;
  int true_value = 1;
  PMPI_Reduce_local(&one, &true_value, 1, MPI_LOGICAL, MPI_LOR);
  const int is_first = rank_in(MPI_COMM_WORLD) == 0;
  const MPI_Op ops[] = {MPI_LAND, MPI_LOR, MPI_LXOR};
  const int expected[][3] = {{0, 0, 1}, {0, 1, 1}, {0, 1, 0}};
  for (int op = 0; op < 3; ++op) {
    int values[] = {0, is_first ? true_value : 0, true_value};
    MPI_Allreduce(MPI_IN_PLACE, values, 3, MPI_LOGICAL, ops[op], MPI_COMM_WORLD);
    for (int i = 0; i < 3; ++i) {
      if (values[i] != expected[op][i] * true_value) MPI_Abort(MPI_COMM_WORLD, 1);
    }
  }
  MPI_Finalize();
  return 0;
}
