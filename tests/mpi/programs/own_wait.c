// Times its waits by replacing MPI_Wait, as programs do.
#include <mpi.h>
#include <stdio.h>

int MPI_Wait(MPI_Request* request, MPI_Status* status) { return PMPI_Wait(request, status); }

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Barrier(MPI_COMM_WORLD);
  int one = 1;
  int sum = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  printf("%d\n", sum);
  MPI_Finalize();
}
