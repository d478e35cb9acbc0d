// Both ranks free the requests of their messages, and end. Rank 0 sends only when rank 1 is in MPI_Finalize.
// usage: freed_both MESSAGES

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "job.h"

int main(int argc, char** argv) {
  enum { bytes = 68000000 };
  static char data[bytes];
  MPI_Init(&argc, &argv);
  const int length = bytes / (int)strtol(argv[1], NULL, 10);
  const int is_sender = rank_in(MPI_COMM_WORLD) == 0;
  if (is_sender) memset(data, 7, bytes);
  if (is_sender) usleep(100000);
  for (char* message = data; message < data + bytes; message += length) {
    MPI_Request request;
    is_sender ? MPI_Isend(message, length, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request)
              : MPI_Irecv(message, length, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
  }
  MPI_Finalize();
  return data[0] == 7 && memcmp(data, data + 1, bytes - 1) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
