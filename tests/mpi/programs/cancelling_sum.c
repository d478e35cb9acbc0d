// Usage: cancelling_sum LATE_RANK
// Sums floats that nearly cancel, in messages of several sizes, and prints on each rank a digest of the results' bits.

#include <stdlib.h>
#include <unistd.h>

#include "job.h"

int main(int argc, char** argv) {
  enum { largest_count = 100000 };
  static float sums[largest_count];
  if (argc != 2) return 2;
  MPI_Init(NULL, NULL);
  const int rank = rank_in(MPI_COMM_WORLD);
  unsigned long digest = 0;
  for (int count = 10; count <= largest_count; count *= 10) {
    for (int i = 0; i < count; ++i)
      sums[i] = (float)((rank + i) % 3 - 1) * 1e7F / (float)(rank / 3 + 1) + (float)((rank + 1) * (i + 1) % 977) / 31;
    if (rank == atoi(argv[1])) usleep(5000);
    MPI_Allreduce(MPI_IN_PLACE, sums, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    for (size_t at = 0; at < count * sizeof(float); ++at) digest = digest * 257 + ((unsigned char*)sums)[at];
  }
  MPI_Finalize();
  printf("%lx\n", digest);
  return 0;
}
