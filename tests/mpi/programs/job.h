// Shared by the small programs whose whole job a test looks at.
#pragma once

#include <mpi.h>
#include <stdio.h>

static inline int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

static inline int size_of(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}

/// Makes one MPI_Allreduce, on terms that depend on `seed`, and ends the job if a sum is wrong.
static inline void check_sum(MPI_Comm comm, int seed) {
  enum { count = 1000 };
  const int size = size_of(comm);
  const int rank = rank_in(comm);
  int sums[count];
  for (int i = 0; i < count; ++i) sums[i] = seed + i * rank;
  MPI_Allreduce(MPI_IN_PLACE, sums, count, MPI_INT, MPI_SUM, comm);
  for (int i = 0; i < count; ++i) {
    const int expected = size * seed + i * size * (size - 1) / 2;
    if (sums[i] == expected) continue;
    fprintf(stderr, "FAILED on rank %d: sum %d is %d, not %d\n", rank, i, sums[i], expected);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}
