// Usage: last_sends finalize|kill
// Rank 0 leaves sends pending as it finalizes, or is killed in the middle of a flood. Rank 1 receives late.
// Both free a request in a callback of the world's, which runs after Tutti has stopped.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "job.h"

enum { messages = 400, most_bytes = 5 << 20 };

static int length_of(int number) { return number % 100 == 99 ? most_bytes : number * 50; }

static int free_cached(MPI_Comm comm, int key, void* request, void* state) {
  (void)comm, (void)key, (void)state;
  return MPI_Request_free(request);
}

int main(int argc, char** argv) {
  static char data[most_bytes];
  static char space[most_bytes + MPI_BSEND_OVERHEAD];
  MPI_Init(&argc, &argv);
  const int rank = rank_in(MPI_COMM_WORLD);
  static MPI_Request cached;
  int key = 0;
  MPI_Recv_init(NULL, 0, MPI_INT, 1 - rank, 1, MPI_COMM_WORLD, &cached);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_cached, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_WORLD, key, &cached);
  if (rank == 0) {
    memset(data, 7, sizeof data);
    MPI_Buffer_attach(space, sizeof space);
    for (int number = 0; number + 1 < messages; ++number) {
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Isend(data, length_of(number), MPI_CHAR, 1, 0, MPI_COMM_WORLD, &request);
      MPI_Request_free(&request);
    }
    if (strcmp(argv[1], "kill") == 0) raise(SIGKILL);
    MPI_Bsend(data, most_bytes, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
  } else {
    usleep(200000);
    int right = 0;
    for (int number = 0; number < messages; ++number) {
      memset(data, 0, length_of(number));
      MPI_Recv(data, most_bytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      right += memchr(data, 0, length_of(number)) == NULL;
    }
    printf("%d right\n", right);
  }
  return MPI_Finalize();
}
