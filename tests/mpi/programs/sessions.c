// Uses a session beside the world, with threads that the world's level would not allow, and past MPI_Finalize.

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "job.h"

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
enum { rounds = 300, at_once = 40 };

static void* sum_without_blocking(void* argument) {
  const MPI_Comm comm = *(MPI_Comm*)argument;
  for (int round = 0; round < rounds; ++round) {
    // More and more at once, so that Tutti's table of requests grows.
    const int count = 1 + round * at_once / rounds;
    int sums[at_once];
    MPI_Request requests[at_once];
    for (int i = 0; i < count; ++i) {
      sums[i] = i;
      MPI_Iallreduce(MPI_IN_PLACE, &sums[i], 1, MPI_INT, MPI_SUM, comm, &requests[i]);
    }
    for (int i = 0; i < count; ++i) {
      MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
      if (sums[i] != i * size_of(comm)) abort();
    }
  }
  return NULL;
}

static MPI_Comm line_of(MPI_Comm parent) {
  MPI_Comm line;
  MPI_Cart_create(parent, 1, (int[]){size_of(parent)}, (int[]){0}, 0, &line);
  return line;
}

// A session may be given a lower level than it has asked for.
static int allows_threads(MPI_Session session) {
  MPI_Info granted;
  char level[32] = "";
  int length = sizeof level;
  int is_set = 0;
  MPI_Session_get_info(session, &granted);
  MPI_Info_get_string(granted, "thread_level", &length, level, &is_set);
  MPI_Info_free(&granted);
  return strcmp(level, "MPI_THREAD_MULTIPLE") == 0;
}

int main(int argc, char** argv) {
  MPI_Info hints;
  MPI_Session session;
  MPI_Group group;
  MPI_Comm root;
  MPI_Init(&argc, &argv);
  MPI_Info_create(&hints);
  MPI_Info_set(hints, "thread_level", "MPI_THREAD_MULTIPLE");
  MPI_Session_init(hints, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Info_free(&hints);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "library", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &root);
  MPI_Comm of_session = line_of(root);
  MPI_Comm of_world = line_of(MPI_COMM_WORLD);
  check_sum(of_session, 1);
  check_sum(of_world, 2);

  // A communicator with one rank from the session and one from the world.
  MPI_Comm alone = MPI_COMM_SELF;
  MPI_Comm between;
  MPI_Comm merged;
  if (rank_in(root) == 1) {
    MPI_Group own;
    MPI_Comm_group(MPI_COMM_SELF, &own);
    MPI_Comm_create_from_group(own, "alone", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &alone);
    MPI_Group_free(&own);
  }
  MPI_Intercomm_create(alone, 0, MPI_COMM_WORLD, 1 - rank_in(root), 0, &between);
  MPI_Intercomm_merge(between, 0, &merged);
  check_sum(merged, 4);
  MPI_Comm_free(&merged);
  MPI_Comm_free(&between);
  if (alone != MPI_COMM_SELF) MPI_Comm_free(&alone);

  if (argc > 1 && !allows_threads(session)) {
    puts("the session has no threads");
  } else if (argc > 1) {
    pthread_t thread;
    pthread_create(&thread, NULL, sum_without_blocking, (void*)&of_session);
    sum_without_blocking((void*)&of_world);
    pthread_join(thread, NULL);
  }

  const int one = 1;
  int sum = 0;
  MPI_Request request;
  MPI_Allreduce_init(&one, &sum, 1, MPI_INT, MPI_SUM, of_session, MPI_INFO_NULL, &request);
  MPI_Comm_free(&of_world);
  MPI_Finalize();
  MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
  check_sum(root, 3);
  printf("sum after MPI_Finalize: %d\n", sum);
  MPI_Comm_free(&of_session);
  MPI_Comm_free(&root);
  MPI_Group_free(&group);
  MPI_Session_finalize(&session);
  return 0;
}
#else
int main(void) { return puts("the host has no sessions") < 0; }
#endif
