// Rank 0 frees the requests of many large sends, which rank 1 receives. Only a barrier lies between that and the end.

#include <unistd.h>

#include "job.h"

int main(void) {
  enum { messages = 300, bytes = 20000 };
  static char data[bytes];
  MPI_Init(NULL, NULL);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank_in(MPI_COMM_WORLD) == 1) usleep(100000);
  for (int message = 0; message < messages; ++message) {
    MPI_Request request;
    if (rank_in(MPI_COMM_WORLD) == 0) {
      MPI_Isend(data, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
      MPI_Request_free(&request);
    } else {
      MPI_Recv(data, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
}
