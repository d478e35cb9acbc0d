// Repeats calls until they have raced the MPI, and checks each result. The argument says which calls.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "job.h"

enum { rounds = 200, long_count = 16384, huge_count = 262144 };

static int rank;
static int size;

static void expect(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "FAILED on rank %d: %s\n", rank, what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void gather_blocks(int round, int count) {
  static int own[huge_count];
  static int all[8 * huge_count];
  own[count - 1] = round + rank;
  MPI_Allgather(own, count, MPI_INT, all, count, MPI_INT, MPI_COMM_WORLD);
  for (int peer = 0; peer < size; ++peer) expect(all[(peer + 1) * count - 1] == round + peer, "a block");
}

static void gather_long_blocks(int round) { gather_blocks(round, long_count); }

// Under the brake these outlast several of the scheduler's time slices, so other processes cannot decide the race.
static void gather_huge_blocks(int round) { gather_blocks(round, huge_count); }

// The order of the terms decides the sum.
static void sum_floats(int round) {
  static float first_sum;
  float sum = rank == 0 ? 1e8F : rank == size - 1 ? -1e8F : 1;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  if (round == 0) first_sum = sum;
  expect(sum == first_sum, "the bits of a sum");
  int last = round + rank;
  MPI_Scan(MPI_IN_PLACE, &last, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  expect(last == round + rank, "a maximum");
}

// The standard forbids this, but it works on every MPI: the last rank enters each call after the first has left it.
static void run_ahead(int round) {
  int value = rank == 0 ? round : -1;
  if (rank == size - 1) MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (rank == 0) MPI_Send(NULL, 0, MPI_INT, size - 1, 0, MPI_COMM_WORLD);
  expect(value == round, "a broadcast");
}

// So does this on Open MPI. The others return an error, and only MPICH 4 delivers the text too.
static void broadcast_into_more_room(int round) {
  int text[64] = {rank == 0 ? round : -1};
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Bcast(text, rank == 0 && round % 7 == 6 ? 1 + round % 50 : 64, MPI_INT, 0, MPI_COMM_WORLD);
  expect(text[0] == round, "a text");
}

// Once the MPI has won, the root sends less in one call. Between nodes that may fail.
static void broadcast_less_once(int round) {
  int text[64] = {rank == 0 ? round : -1};
  MPI_Bcast(text, rank == 0 && round == 100 ? 1 : 64, MPI_INT, 0, MPI_COMM_WORLD);
  expect(text[0] == round, "a text");
}

// The standard forbids this too: the first rank starts its nonblocking call before a barrier, and the others after it.
static void start_in_another_order(int round) {
  int sum = round;
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank != 0) MPI_Barrier(MPI_COMM_WORLD);
  MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  if (rank == 0) MPI_Barrier(MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  expect(sum == round * size, "a nonblocking sum");
}

// The first rank sends its row as one element, and the others as many.
static void gather_rows_of_other_types(int round) {
  enum { length = 248 };
  int own[length] = {round + rank};
  int all[8][length];
  int counts[8];
  int places[8];
  for (int peer = 0; peer < size; ++peer) counts[peer] = length, places[peer] = peer * length;
  MPI_Datatype row = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(length, MPI_INT, &row);
  MPI_Type_commit(&row);
  MPI_Allgatherv(own, rank == 0 ? 1 : length, rank == 0 ? row : MPI_INT, all, counts, places, MPI_INT, MPI_COMM_WORLD);
  MPI_Type_free(&row);
  for (int peer = 0; peer < size; ++peer) expect(all[peer][0] == round + peer, "a row");
}

// In two rounds of three no rank has data. Either the root or the others say so with an element of an empty datatype.
static void move_empty_elements(int round) {
  const int has_data = round % 3 == 0;
  const int uses_empty_type = !has_data && (rank == 0) == (round % 3 == 1);
  const int count = has_data || uses_empty_type;
  int all[8];
  int counts[8];
  int places[8];
  for (int peer = 0; peer < size; ++peer) all[peer] = -1, counts[peer] = count, places[peer] = peer;
  MPI_Datatype empty = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(0, MPI_INT, &empty);
  MPI_Type_commit(&empty);
  MPI_Datatype type = uses_empty_type ? empty : MPI_INT;
  int own = round + rank;
  MPI_Gatherv(&own, count, type, all, counts, places, type, 0, MPI_COMM_WORLD);
  for (int peer = 0; peer < size && rank == 0; ++peer) expect(all[peer] == (has_data ? round + peer : -1), "a block");
  own = -1;
  MPI_Scatterv(all, counts, places, type, &own, count, type, 0, MPI_COMM_WORLD);
  expect(own == (has_data ? round + rank : -1), "a block that has come back");
  int ones[2][8] = {{1, 1, 1, 1, 1, 1, 1, 1}, {1, 1, 1, 1, 1, 1, 1, 1}};
  MPI_Alltoallv(NULL, ones[0], places, empty, NULL, ones[1], places, empty, MPI_COMM_WORLD);
  MPI_Type_free(&empty);
}

static void exchange_in_place(int round) {
  int values[8];
  int counts[8];
  int places[8];
  int offsets[8];
  MPI_Datatype types[8];
  for (int peer = 0; peer < size; ++peer) {
    values[peer] = round + rank, counts[peer] = 1, places[peer] = peer;
    offsets[peer] = peer * (int)sizeof(int), types[peer] = MPI_INT;
  }
  MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_INT, values, counts, places, MPI_INT, MPI_COMM_WORLD);
  for (int peer = 0; peer < size; ++peer) expect(values[peer] == round + peer, "a value");
  MPI_Alltoallw(MPI_IN_PLACE, NULL, NULL, NULL, values, counts, offsets, types, MPI_COMM_WORLD);
  for (int peer = 0; peer < size; ++peer) expect(values[peer] == round + rank, "a value that has come back");
}

// Two ranks add 1 and 1 in IEEE binary128, of which the upper word has the sign and the exponent.
static void sum_wide_reals(int round) {
  const unsigned long long one[2] = {0, 0x3fffULL << 48};
  unsigned long long sum[2] = {0, 0};
  MPI_Reduce(one, sum, 1, MPI_REAL16, MPI_SUM, round % 2, MPI_COMM_WORLD);
  expect(rank != round % 2 || (sum[0] == 0 && sum[1] == 0x4000ULL << 48), "a sum of REAL*16");
}

static int note_deletion(MPI_Comm comm, int keyval, void* is_deleted, void* state) {
  (void)comm, (void)keyval, (void)state;
  *(int*)is_deleted = 1;
  return MPI_SUCCESS;
}

// The last rank is late for a trial, which the others give up.
static void end_communicator_after_trial(int round) {
  if (round > 1) return;
  MPI_Comm comm = MPI_COMM_NULL;
  int keyval = 0;
  int is_deleted = 0;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_deletion, &keyval, NULL);
  MPI_Comm_set_attr(comm, keyval, &is_deleted);
  MPI_Bcast(&round, 1, MPI_INT, 0, comm);
  if (rank == size - 1) usleep(400000);
  MPI_Bcast(&round, 1, MPI_INT, 0, comm);
  round == 0 ? MPI_Comm_free(&comm) : MPI_Comm_disconnect(&comm);
  expect(is_deleted, "the attribute's deletion");
  MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  rank = rank_in(MPI_COMM_WORLD);
  size = size_of(MPI_COMM_WORLD);
  const struct {
    const char* name;
    void (*call)(int);
  } cases[] = {
      {"long", gather_long_blocks},   {"huge", gather_huge_blocks},          {"sums", sum_floats},
      {"ahead", run_ahead},           {"order", start_in_another_order},     {"rows", gather_rows_of_other_types},
      {"empty", move_empty_elements}, {"place", exchange_in_place},          {"wide", sum_wide_reals},
      {"once", broadcast_less_once},  {"late", end_communicator_after_trial}};
  void (*call)(int) = broadcast_into_more_room;
  for (size_t i = 0; i < sizeof cases / sizeof *cases; ++i) {
    if (strcmp(argv[1], cases[i].name) == 0) call = cases[i].call;
  }
  MPI_Barrier(MPI_COMM_WORLD);
  for (int round = 0; round < rounds; ++round) call(round);
  MPI_Finalize();
  return 0;
}
