// Checks on two ranks that reductions of LOGICALs give the MPI's own value for true, and prints a sum of INTEGERs that
// needs more than 4 bytes, if they have more.

#include <stdint.h>

#include "job.h"

int main(void) {
  MPI_Init(NULL, NULL);
  int integer_bytes = 0;
  MPI_Type_size(MPI_INTEGER, &integer_bytes);
  uint64_t sum = UINT32_MAX;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD);
  printf("%d bytes: %lx\n", integer_bytes, sum);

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
