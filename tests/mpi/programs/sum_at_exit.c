// Makes its last collective, and finalizes, in a handler of exit.

#include <stdlib.h>

#include "job.h"

static void finish(void) {
  check_sum(MPI_COMM_WORLD, 2);
  MPI_Finalize();
}

int main(void) {
  MPI_Init(NULL, NULL);
  atexit(finish);
  check_sum(MPI_COMM_WORLD, 1);
  return 0;
}
