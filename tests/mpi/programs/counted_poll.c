// A poll of one of the MPI's requests for which nothing comes, for callgrind to look into.
#include <mpi.h>

__attribute__((noinline)) int counted(MPI_Request* request) {
  int flag = 0;
  int index = 0;
  MPI_Testany(1, request, &index, &flag, MPI_STATUS_IGNORE);
  return flag;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Request request;
  MPI_Recv_init(0, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &request);
  for (int poll = 0; poll < 2; ++poll) counted(&request);
  MPI_Request_free(&request);
  return MPI_Finalize();
}
