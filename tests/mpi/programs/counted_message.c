// Usage: counted_message blocking|nonblocking|poll [NEIGHBOURS]
// Rank 0's calls for a message of 8 bytes each way, or for a poll in vain, for callgrind to look into. Its peers'
// messages have come by then. The other ranks only talk to it if they are among its neighbours.
#include <stdlib.h>
#include <string.h>

#include "../support/spy.h"
#include "job.h"

static double out;
static double in;
static MPI_Request pending;

__attribute__((noinline)) void counted(char how) {
  if (how == 'b') {
    MPI_Send(&out, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(&in, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else if (how == 'n') {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(&in, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(&out, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
  } else {
    int index = 0;
    int flag = 0;
    MPI_Testany(1, &pending, &index, &flag, MPI_STATUS_IGNORE);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  enum { rounds = 80 };
  const int rank = rank_in(MPI_COMM_WORLD);
  const int neighbours = argc > 2 ? atoi(argv[2]) : 1;
  const int is_poll = strcmp(argv[1], "poll") == 0;
  for (int peer = 1; peer <= neighbours; ++peer) {
    for (int round = 0; round < rounds && (rank == 0 || rank == peer); ++round)
      MPI_Sendrecv(&out, 1, MPI_DOUBLE, peer - rank, 0, &in, 1, MPI_DOUBLE, peer - rank, 0, MPI_COMM_WORLD,
                   MPI_STATUS_IGNORE);
  }
  for (int round = 0; round < rounds && rank == 1 && !is_poll; ++round)
    MPI_Send(&out, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
  spy_native_barrier();
  if (rank == 0) {
    MPI_Irecv(&in, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &pending);
    if (!is_poll) MPI_Cancel(&pending);
    for (int round = 0; round < rounds; ++round) counted(argv[1][0]);
    MPI_Cancel(&pending);
    MPI_Wait(&pending, MPI_STATUS_IGNORE);
  }
  // In a receive the peer would fall asleep now and then, and waking it would be counted.
  if (!is_poll) spy_native_barrier();
  for (int round = 0; round < rounds && rank == 1 && !is_poll; ++round)
    MPI_Recv(&in, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
