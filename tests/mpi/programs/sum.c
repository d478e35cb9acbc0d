// Makes three sums, and prints on each rank how many of them went to the host.

#include "job.h"
#include "mpi/support/spy.h"

int main(void) {
  MPI_Init(NULL, NULL);
  for (int seed = 0; seed < 3; ++seed) check_sum(MPI_COMM_WORLD, seed);
  MPI_Finalize();
  printf("on the host: %ld\n", spy_take_host_calls());
  return 0;
}
