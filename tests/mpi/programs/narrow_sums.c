// Makes a sum of ints and one of bytes that overflows, and prints how many calls each has sent to the host.

#include "job.h"
#include "mpi/support/spy.h"

int main(void) {
  MPI_Init(NULL, NULL);
  check_sum(MPI_COMM_WORLD, 1);
  const long wide = spy_take_host_calls();
  unsigned char bytes[4000];
  for (int i = 0; i < 4000; ++i) bytes[i] = 200;
  MPI_Allreduce(MPI_IN_PLACE, bytes, 4000, MPI_UINT8_T, MPI_SUM, MPI_COMM_WORLD);
  printf("ints %ld, bytes %ld, sum %d\n", wide, spy_take_host_calls(), bytes[0]);
  MPI_Finalize();
  return 0;
}
