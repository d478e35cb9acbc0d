// Both ranks free the request of a long message, and end. Rank 0 sends only when rank 1 is in MPI_Finalize.

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "job.h"

int main(void) {
  enum { bytes = 68000000 };
  static char data[bytes];
  MPI_Init(NULL, NULL);
  MPI_Request request;
  if (rank_in(MPI_COMM_WORLD) == 0) {
    memset(data, 7, bytes);
    usleep(100000);
    MPI_Isend(data, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
  } else {
    MPI_Irecv(data, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
  }
  MPI_Request_free(&request);
  MPI_Finalize();
  return data[0] == 7 && memcmp(data, data + 1, bytes - 1) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
