// A poll of receives for which nothing comes, for callgrind to look into.
#include <mpi.h>

enum { receives = 8, room = 8192 };

__attribute__((noinline)) int counted(MPI_Request* requests) {
  int flag = 0;
  MPI_Status statuses[receives];
  MPI_Testall(receives, requests, &flag, statuses);
  return flag;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  static char buffers[receives][room];
  MPI_Request requests[receives];
  for (int i = 0; i < receives; ++i)
    MPI_Irecv(buffers[i], room, MPI_BYTE, MPI_ANY_SOURCE, i, MPI_COMM_WORLD, &requests[i]);
  const int has_ended = counted(requests);
  for (int i = 0; i < receives; ++i) {
    MPI_Cancel(&requests[i]);
    MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
  return has_ended;
}
