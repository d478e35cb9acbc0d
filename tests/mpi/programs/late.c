// Programs with known late ranks and known calls, for the profiler. The first argument names one.

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../support/spy.h"
#include "job.h"

enum { steps = 10, words = 4096 };
static int data[words];

static void dawdle(int is_late) {
  if (is_late) usleep(30000);
}

/// Three ranks. Each call has a line of its own, by whose mark the tests find it.
static void lateness(void) {
  const int rank = rank_in(MPI_COMM_WORLD);
  MPI_Comm reversed = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
  MPI_Bcast(data, 1, MPI_INT, 0, reversed);
  for (int step = 0; step < steps; ++step) {
    dawdle(rank == 2 && step < 8);
    MPI_Allreduce(MPI_IN_PLACE, data, 3, MPI_INT, MPI_SUM, MPI_COMM_WORLD);  // sum
  }
  for (int step = 0; step < 3; ++step) {
    dawdle(rank == 0);
    MPI_Bcast(data, words, MPI_INT, 2, reversed);  // bcast
  }
  // The program forgets it on the other ranks.
  if (rank == 1) MPI_Comm_free(&reversed);
  for (int step = 0; step < 3; ++step) {
    MPI_Request request = MPI_REQUEST_NULL;
    dawdle(rank == 1);
    if (rank == 1) MPI_Send(data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);                     // send
    if (rank == 1) MPI_Send(data, words, MPI_INT, 2, 0, MPI_COMM_WORLD);                 // long send
    if (rank == 0) MPI_Recv(data, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);  // receive
    if (rank == 2) MPI_Irecv(data, words, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
    if (rank == 2) MPI_Wait(&request, MPI_STATUS_IGNORE);  // wait
  }
}

static size_t allocated_bytes(void) {
  const struct mallinfo2 now = mallinfo2();
  return now.uordblks + now.hblkhd;
}

/// Prints the lesser growth of allocated memory in two halves of a run. UCX's pools grow in rare leaps, a leak in both.
static void long_run(void) {
  MPI_Comm rooted = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &rooted);
  long early_bytes = 0;
  long middle_bytes = 0;
  for (int step = 0; step < 20000; ++step) {
    if (step == 2000) early_bytes = (long)allocated_bytes();
    if (step == 11000) middle_bytes = (long)allocated_bytes();
    MPI_Comm brief = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &brief);
    MPI_Barrier(brief);
    MPI_Comm_free(&brief);
    MPI_Allreduce(MPI_IN_PLACE, data, 1 + step % 100, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    MPI_Bcast(data, 1, MPI_INT, 0, rooted);
  }
  const long first = middle_bytes - early_bytes;
  const long second = (long)allocated_bytes() - middle_bytes;
  printf("grew by %ld\n", first < second ? first : second);
}

/// It counts on a root that does not wait, which the standard does not promise, and makes calls that are invalid on one
/// rank alone.
static void lax(void) {
  const int rank = rank_in(MPI_COMM_WORLD);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int step = 0; step < 1500; ++step) {
    if (rank == 1) MPI_Recv(data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(data, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (rank == 0) MPI_Send(data, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
  }
  for (int step = 0; step < 1500; ++step) {
    if (rank == 0 && step % 7 == 0) MPI_Allreduce(NULL, data, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

/// Rank 1 skips empty calls, which ranks finish alone. Later it makes a call where the profiler does not see it.
static void slips(void) {
  const int rank = rank_in(MPI_COMM_WORLD);
  for (int step = 0; step < 600; ++step) {
    if (rank == 0) MPI_Bcast(data, 0, MPI_INT, 0, MPI_COMM_WORLD);
    check_sum(MPI_COMM_WORLD, step);
  }
  rank == 1 ? spy_native_barrier() : (void)MPI_Barrier(MPI_COMM_WORLD);
  for (int step = 0; step < 600; ++step) check_sum(MPI_COMM_WORLD, step);
}

static void* sum_often(void* comm) {
  for (int step = 0; step < 300; ++step) check_sum(*(MPI_Comm*)comm, step);
  return NULL;
}

static void threads(void) {
  MPI_Comm comms[2];
  pthread_t workers[2];
  for (int i = 0; i < 2; ++i) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
  for (int round = 0; round < 3; ++round) {
    for (int i = 0; i < 2; ++i) pthread_create(&workers[i], NULL, sum_often, &comms[(i + round) % 2]);
    for (int i = 0; i < 2; ++i) pthread_join(workers[i], NULL);
  }
}

int main(int argc, char** argv) {
  const char* name = argc > 1 ? argv[1] : "";
  int level = 0;
  MPI_Init_thread(NULL, NULL, strcmp(name, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  if (strcmp(name, "lateness") == 0) lateness();
  if (strcmp(name, "long_run") == 0) long_run();
  if (strcmp(name, "lax") == 0) lax();
  if (strcmp(name, "slips") == 0) slips();
  if (strcmp(name, "threads") == 0) threads();
  MPI_Finalize();
  return 0;
}
