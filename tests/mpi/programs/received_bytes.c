// Branches on large blocks that it has received into fresh memory.

#include <stdlib.h>

#include "job.h"

enum { count = 200000 };

__attribute__((noinline)) static void look_at_received(const int* values, int length) {
  for (int i = 0; i < length; i += 999) {
    if (values[i] != 0) abort();
  }
}

int main(void) {
  MPI_Init(NULL, NULL);
  const int size = size_of(MPI_COMM_WORLD);
  int* zeros = calloc(count, sizeof(int));
  for (int turn = 0; turn < 8; ++turn) {
    int* gathered = malloc(sizeof(int) * count * size);
    MPI_Gather(zeros, count, MPI_INT, gathered, count, MPI_INT, 0, MPI_COMM_WORLD);
    if (rank_in(MPI_COMM_WORLD) == 0) look_at_received(gathered, count * size);
    free(gathered);
  }
  free(zeros);
  MPI_Finalize();
  return 0;
}
