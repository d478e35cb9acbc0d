// Cleans up as libraries do, from an attribute of MPI_COMM_SELF that MPI_Finalize deletes. Prints on each rank how many
// sums that callback made.

#include "job.h"

static int sums_made;

static int clean_up(MPI_Comm self, int key, void* value, void* state) {
  (void)key;
  (void)state;
  MPI_Comm* used = value;
  MPI_Comm fresh;
  MPI_Comm_dup(MPI_COMM_WORLD, &fresh);
  const MPI_Comm comms[] = {MPI_COMM_WORLD, *used, fresh, self};
  for (; sums_made < 4; ++sums_made) check_sum(comms[sums_made], sums_made);
  MPI_Comm_free(&fresh);
  return MPI_Comm_free(used);
}

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm used;
  MPI_Comm_dup(MPI_COMM_WORLD, &used);
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, clean_up, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, &used);
  check_sum(used, 9);
  MPI_Finalize();
  printf("sums in the callback: %d\n", sums_made);
  return 0;
}
