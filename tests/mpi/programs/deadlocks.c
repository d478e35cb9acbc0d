// Three ranks exchange messages and use windows and files, wrongly or only oddly, as the argument says. The tests find
// a line by the comment at its end.
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "job.h"

enum { long_count = 1 << 20, late_microseconds = 250000, pause_microseconds = 1600000 };

static int rank;
static int data[long_count];
static int more[long_count];
static MPI_Comm world;
static MPI_Status statuses[2];

static void send_to(int peer, int tag) { MPI_Send(data, 1, MPI_INT, peer, tag, world); }  // send

static void receive_from(int peer, int tag) {
  MPI_Recv(more, 1, MPI_INT, peer, tag, world, MPI_STATUS_IGNORE);  // receive
}

static MPI_Win make_window(void) {
  MPI_Win window;
  void* base = NULL;
  MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, world, &base, &window);
  return window;
}

static MPI_Group group_of(int member) {
  MPI_Group group;
  MPI_Comm_group(world, &group);
  MPI_Group_incl(group, 1, &member, &group);
  return group;
}

static void wrong_tag(void) {
  if (rank == 0) send_to(1, 7);
  if (rank == 0) receive_from(1, 0);
  if (rank == 1) receive_from(0, 8);
  if (rank != 2) return;
  usleep(late_microseconds);  // so that the cycle is found before this wait shows
  receive_from(0, 1);
}

static void long_sends(void) {
  MPI_Send(data, long_count, MPI_INT, (rank + 1) % 3, 0, world);
  MPI_Recv(more, long_count, MPI_INT, (rank + 2) % 3, 0, world, MPI_STATUS_IGNORE);
}

static void no_sender(void) {
  if (rank == 1) receive_from(MPI_ANY_SOURCE, MPI_ANY_TAG);
}

static void taken_by_wildcard(void) {
  MPI_Request request;
  if (rank == 0) send_to(1, 0);
  if (rank != 1) return;
  MPI_Irecv(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, world, &request);
  MPI_Probe(0, 0, world, MPI_STATUS_IGNORE);
}

static void waits(void) {
  MPI_Request requests[2];
  int index = 0;
  MPI_Irecv(more, 1, MPI_INT, (rank + 1) % 3, 0, world, &requests[0]);
  MPI_Issend(data, 1, MPI_INT, (rank + 2) % 3, 1, world, &requests[1]);
  if (rank == 0) MPI_Waitall(2, requests, statuses);
  if (rank != 0) MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
}

static void against_collective(void) {
  if (rank == 1) receive_from(0, 0);
  MPI_Barrier(world);
  if (rank == 0) send_to(1, 0);
}

static void against_fence(void) {
  MPI_Win window = make_window();
  if (rank == 1) receive_from(0, 0);
  MPI_Win_fence(0, window);
}

static void against_file(void) {
  MPI_File file;
  MPI_File_open(world, "/dev/null", MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  if (rank == 1) receive_from(0, 0);
  MPI_File_write_all(file, data, 1, MPI_INT, MPI_STATUS_IGNORE);
}

static void epochs(void) {
  MPI_Win window = make_window();
  if (rank == 0) MPI_Win_post(group_of(1), 0, window);
  if (rank == 0) MPI_Win_wait(window);
  if (rank != 1) return;
  MPI_Win_start(group_of(2), 0, window);
  MPI_Put(data, 1, MPI_INT, 2, 0, 1, MPI_INT, window);
  MPI_Win_complete(window);
}

static void locks(void) {
  MPI_Win window = make_window();
  if (rank == 0) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  MPI_Barrier(world);
  if (rank == 0) receive_from(1, 0);
  if (rank != 1) return;
  MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
  MPI_Put(data, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
  MPI_Win_unlock(0, window);
}

static void asleep(void) {
  if (rank == 0) printf("%d\n", getpid());
  fflush(stdout);
  if (rank == 0) MPI_Allreduce(data, more, 1, MPI_INT, MPI_SUM, world);  // sum
  if (rank == 1) receive_from(2, 7);
  while (rank == 2) pause();  // pause
}

// The rest end.

static void leftovers(void) {
  MPI_Request request;
  if (rank == 0) send_to(1, 1);
  if (rank == 1) MPI_Recv(more, 1, MPI_FLOAT, 0, 1, world, MPI_STATUS_IGNORE);  // as float
  if (rank == 0) MPI_Send(data, 1, MPI_INT, 2, 2, world);                       // unreceived
  if (rank == 1) MPI_Irecv(more, 1, MPI_INT, 2, 3, world, &request);            // left
  if (rank == 2) send_to(1, 3);
  MPI_Barrier(world);
}

static void buffered(void) {
  if (rank == 2) return;
  send_to(1 - rank, 0);
  receive_from(1 - rank, 0);
}

static void late_for_wildcard(void) {
  if (rank == 2) usleep(pause_microseconds);
  if (rank == 2) send_to(0, 0);
  if (rank == 0) receive_from(MPI_ANY_SOURCE, 0);
  if (rank == 0) send_to(1, 0);
  if (rank == 1) receive_from(0, 0);
}

static void late_for_one_of_two(void) {
  MPI_Request requests[2];
  int index = 0;
  if (rank == 2) usleep(pause_microseconds);
  if (rank == 1) receive_from(0, 0);
  if (rank != 0) send_to(0, 0);
  if (rank != 0) return;
  for (int i = 0; i < 2; ++i) MPI_Irecv(more + i, 1, MPI_INT, 1 + i, 0, world, &requests[i]);
  MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
  send_to(1, 0);
  MPI_Waitall(2, requests, statuses);
}

static void* send_late(void* unused) {
  usleep(pause_microseconds);
  send_to((rank + 1) % 3, 0);
  return unused;
}

static void late_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, send_late, NULL);
  receive_from((rank + 2) % 3, 0);
  pthread_join(thread, NULL);
}

// Rank 0's first message has been taken, and its call is only slow to return.
static void pause_in_handler(int unused) {
  (void)unused;
  usleep(pause_microseconds);
}

static void paused_sender(void) {
  MPI_Request requests[2];
  if (rank == 0) {
    for (int i = 0; i < 2; ++i) MPI_Issend(data, 1, MPI_INT, 1, 1, world, &requests[i]);
    signal(SIGALRM, pause_in_handler);
    ualarm(1200000, 0);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    send_to(1, 2);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
  } else if (rank == 1) {
    usleep(1300000);
    for (int i = 0; i < 3; ++i) receive_from(0, 1 + i % 2);
  }
}

static void odd_but_right(void) {
  MPI_Request requests[2];
  MPI_Irecv(more, 1, MPI_INT, MPI_ANY_SOURCE, 9, world, &requests[0]);
  MPI_Cancel(&requests[0]);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  // A message may end within an element, and an empty one has no type.
  MPI_Datatype mixed;
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &mixed);
  MPI_Type_commit(&mixed);
  MPI_Sendrecv(data, 1, MPI_INT, (rank + 1) % 3, 0, more, 1, mixed, (rank + 2) % 3, 0, world, MPI_STATUS_IGNORE);
  MPI_Sendrecv(data, 1, MPI_FLOAT, (rank + 1) % 3, 3, more, 1, MPI_FLOAT_INT, (rank + 2) % 3, 3, world, statuses);
  MPI_Sendrecv(data, 0, MPI_CHAR, (rank + 1) % 3, 1, more, 1, MPI_INT, (rank + 2) % 3, 1, world, MPI_STATUS_IGNORE);
  MPI_Irecv(more, 1, MPI_INT, (rank + 2) % 3, 2, world, &requests[0]);
  MPI_Isend(data, 1, MPI_INT, (rank + 1) % 3, 2, world, &requests[1]);
  MPI_Request_free(&requests[1]);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

  MPI_Win window = make_window();
  if (rank == 0) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  MPI_Barrier(world);
  if (rank == 0) usleep(pause_microseconds);
  if (rank != 0) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  MPI_Put(data, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
  MPI_Win_unlock(0, window);
  MPI_Win_free(&window);
}

int main(int argc, char** argv) {
#define CASE(name) \
  { #name, name }
  static const struct {
    const char* name;
    void (*run)(void);
  } cases[] = {CASE(wrong_tag),
               CASE(long_sends),
               CASE(no_sender),
               CASE(taken_by_wildcard),
               CASE(waits),
               CASE(against_collective),
               CASE(against_fence),
               CASE(against_file),
               CASE(epochs),
               CASE(locks),
               CASE(asleep),
               CASE(leftovers),
               CASE(buffered),
               CASE(late_for_wildcard),
               CASE(late_for_one_of_two),
               CASE(late_thread),
               CASE(paused_sender),
               CASE(odd_but_right)};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; ++i) {
    if (argc < 2 || strcmp(argv[1], cases[i].name) != 0) continue;
    int granted = 0;
    MPI_Init_thread(&argc, &argv, cases[i].run == late_thread ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &granted);
    world = MPI_COMM_WORLD;
    rank = rank_in(world);
    cases[i].run();
    MPI_Finalize();
    fputs("finished\n", stdout);
    return 0;
  }
  return 2;
}
