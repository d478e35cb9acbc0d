// Makes the mistake that its argument names. The tests find a line by the comment at its end.
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { most_ranks = 8, long_count = 100000 };

static int rank;
static int size;
static int in[most_ranks * long_count];
static int out[most_ranks * long_count];
static MPI_Comm world;

static void sum(int rounds) {
  for (int i = 0; i < rounds; ++i) MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, world);  // sum
}

static void collective(void) {
  sum(1);
  if (rank == 1) {
    MPI_Barrier(world);  // barrier
  } else {
    MPI_Bcast(in, 2, MPI_INT, 0, world);  // bcast
  }
}

static void root(void) { MPI_Bcast(in, 1, MPI_INT, rank == 1, world); }

static void op(void) { MPI_Allreduce(in, out, 1, MPI_INT, rank == 1 ? MPI_MAX : MPI_SUM, world); }

static void type(void) { MPI_Bcast(in, 1, rank == 1 ? MPI_FLOAT : MPI_INT, 0, world); }

static void count(void) { MPI_Bcast(in, rank == 1 ? long_count : 1, MPI_INT, 0, world); }

static MPI_Datatype pair_of(MPI_Datatype first, MPI_Datatype second) {
  MPI_Datatype made;
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){first, second}, &made);
  MPI_Type_commit(&made);
  return made;
}

static void signature(void) {
  MPI_Bcast(in, 1, rank == 1 ? pair_of(MPI_INT, MPI_DOUBLE) : pair_of(MPI_DOUBLE, MPI_INT), 0, world);
}

static void counts(void) {
  int sent[most_ranks];
  int expected[most_ranks];
  int places[most_ranks];
  for (int i = 0; i < size; ++i) {
    sent[i] = rank == 1 && i == 0 ? 3 : 2;
    expected[i] = 2;
    places[i] = 4 * i;
  }
  MPI_Alltoallv(in, sent, places, MPI_INT, out, expected, places, MPI_INT, world);
}

static void nonblocking(void) {
  MPI_Request request;
  MPI_Iallreduce(in, out, 1, MPI_INT, rank == 1 ? MPI_MAX : MPI_SUM, world, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void finalize(void) { sum(rank != 1); }

static void freed(void) {
  MPI_Comm copy;
  MPI_Comm_dup(world, &copy);  // dup
  if (rank != 1) MPI_Barrier(copy);
  MPI_Comm_free(&copy);
  sum(1);
}

static void disconnected(void) {
  MPI_Comm copy;
  MPI_Comm_dup(world, &copy);
  if (rank != 1) MPI_Barrier(copy);
  MPI_Comm_disconnect(&copy);
}

static void second_idup(void) {
  MPI_Comm copy;
  MPI_Request request;
  for (int i = 0; i < 1 + (rank != 1); ++i) {
    MPI_Comm_idup(world, &copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

static void cycle(void) {
  MPI_Comm copy;
  MPI_Comm_dup(world, &copy);
  MPI_Barrier(rank == 1 ? copy : world);
  MPI_Barrier(rank == 1 ? world : copy);
}

static void* barrier(void* unused) {
  MPI_Barrier(world);
  return unused;
}

static void thread_level(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, barrier, NULL);
  pthread_join(thread, NULL);
}

// The others never come, so both threads are in the call at once.
static void two_threads(void) {
  if (rank != 0) pause();
  pthread_t thread;
  pthread_create(&thread, NULL, barrier, NULL);
  barrier(NULL);
}

static void slow(void) {
  sum(1);
  if (rank == 1) sleep(3);
  MPI_Barrier(world);  // awaited
}

// Calls that only look different.
static void none(void) {
  MPI_Datatype four;
  MPI_Type_vector(2, 2, 3, MPI_INT, &four);
  MPI_Type_commit(&four);
  MPI_Bcast(in, rank == 1 ? 1 : 4, rank == 1 ? four : MPI_INT, 0, world);
  MPI_Bcast(in, rank == 1 ? 16 : 4, rank == 1 ? MPI_PACKED : MPI_INT, 0, world);
  MPI_Bcast(in, 0, rank == 1 ? MPI_DOUBLE : MPI_INT, 0, world);
  MPI_Gather(rank == 0 ? MPI_IN_PLACE : in, rank != 0, rank == 0 ? MPI_DATATYPE_NULL : MPI_INT, out, rank == 0, MPI_INT,
             0, world);
  MPI_Comm copy;
  MPI_Comm_dup(world, &copy);
  MPI_Request requests[2];
  MPI_Ibarrier(rank == 1 ? copy : world, &requests[0]);
  MPI_Ibarrier(rank == 1 ? world : copy, &requests[1]);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Comm_free(&copy);
  sum(1);
  if (rank != 1) MPI_Comm_free(&copy);
}

// Communicators that are easily taken for each other, with other calls on each.
static void namesakes(void) {
  enum { count = 8 };
  MPI_Comm comms[count];
  MPI_Group all;
  MPI_Comm_group(world, &all);
  MPI_Comm_dup(world, &comms[0]);
  MPI_Comm_create_group(world, all, 1, &comms[1]);
  MPI_Comm_create_group(world, all, 1, &comms[2]);
  MPI_Comm_split(world, rank, 0, &comms[3]);
  MPI_Comm_dup(MPI_COMM_SELF, &comms[4]);
  MPI_Comm_split(world, rank > 0, 0, &comms[5]);
  // The tag counts on the leaders alone.
  for (int i = 6; i < count; ++i) MPI_Intercomm_create(comms[5], 0, world, rank == 0, rank < 2 ? 1 : i, &comms[i]);
  for (int i = 0; i < count; ++i) {
    for (int k = 0; k <= i; ++k) MPI_Barrier(comms[i]);
    MPI_Allreduce(in, out, i + 1, MPI_INT, MPI_SUM, comms[i]);
  }
  usleep(500000);  // for the journals to be compared
  for (int i = 0; i < count; ++i) MPI_Comm_free(&comms[i]);
}

static void freed_under_way(void) {
  MPI_Comm copy;
  MPI_Comm_dup(world, &copy);
  MPI_Request request;
  if (rank == 1) usleep(100000);
  MPI_Ibcast(in, 1, MPI_INT, 0, copy, &request);
  MPI_Comm_free(&copy);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void empty_sum(void) {
  MPI_Allreduce(in, out, 0, rank == 1 ? MPI_LONG_DOUBLE_INT : MPI_2INT, MPI_MAXLOC, world);
  sum(1);
}

#if MPI_VERSION >= 4
static MPI_Session session;
#endif

// One rank calls a function before MPI_Init, which all call after it.
static void use_session(void) {
#if MPI_VERSION >= 4
  MPI_Group group;
  MPI_Comm self;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Group_rank(group, &rank);
  MPI_Group_from_session_pset(session, "mpi://SELF", &group);
  MPI_Comm_create_from_group(group, "mistakes", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &self);
  if (rank == 1) MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, self);
  MPI_Comm_free(&self);
#endif
}

// While a session is open, the launcher takes a rank's exit for a failure and kills the others.
static void end_session(void) {
#if MPI_VERSION >= 4
  MPI_Session_finalize(&session);
#endif
}

// usage: mistakes NAME [CORRECT_CALLS_BEFORE]
int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
    int level;
  } cases[] = {{"collective", collective, MPI_THREAD_SINGLE},
               {"root", root, MPI_THREAD_SINGLE},
               {"op", op, MPI_THREAD_SINGLE},
               {"type", type, MPI_THREAD_SINGLE},
               {"count", count, MPI_THREAD_SINGLE},
               {"signature", signature, MPI_THREAD_SINGLE},
               {"counts", counts, MPI_THREAD_SINGLE},
               {"nonblocking", nonblocking, MPI_THREAD_SINGLE},
               {"finalize", finalize, MPI_THREAD_SINGLE},
               {"freed", freed, MPI_THREAD_SINGLE},
               {"disconnected", disconnected, MPI_THREAD_SINGLE},
               {"second_idup", second_idup, MPI_THREAD_SINGLE},
               {"cycle", cycle, MPI_THREAD_SINGLE},
               {"funneled", thread_level, MPI_THREAD_FUNNELED},
               {"serialized", two_threads, MPI_THREAD_SERIALIZED},
               {"multiple", two_threads, MPI_THREAD_MULTIPLE},
               {"slow", slow, MPI_THREAD_SINGLE},
               {"namesakes", namesakes, MPI_THREAD_SINGLE},
               {"freed_under_way", freed_under_way, MPI_THREAD_SINGLE},
               {"empty_sum", empty_sum, MPI_THREAD_SINGLE},
               {"session_first", end_session, MPI_THREAD_SINGLE},
               {"none", none, MPI_THREAD_SINGLE}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; ++i) {
    if (argc < 2 || strcmp(argv[1], cases[i].name) != 0) continue;
    int granted = 0;
    if (strcmp(argv[1], "session_first") == 0) use_session();
    MPI_Init_thread(&argc, &argv, cases[i].level, &granted);
    world = MPI_COMM_WORLD;
    MPI_Comm_rank(world, &rank);
    MPI_Comm_size(world, &size);
    sum(argc > 2 ? atoi(argv[2]) : 0);
    cases[i].run();  // case
    MPI_Finalize();  // finalize
    fputs("finished\n", stdout);
    return 0;
  }
  return 2;
}
