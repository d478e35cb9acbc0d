// Hands requests of Tutti's to the MPI's own functions, and to extensions. Rank 1 comes late, so a success that is
// reported too early shows in the sum.

#include <dlfcn.h>
#include <unistd.h>

#include "job.h"

static int sum;

static MPI_Request start_sum(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank_in(MPI_COMM_WORLD) == 1) usleep(20000);
  static const int term = 21;
  sum = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(&term, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  return request;
}

int main(void) {
  MPI_Init(NULL, NULL);
  void* (*native)(const char*) = NULL;
  *(void**)&native = dlsym(RTLD_DEFAULT, "tutti_native_function");

  MPI_Request request = start_sum();
  ((__typeof__(MPI_Wait)*)native("PMPI_Wait"))(&request, MPI_STATUS_IGNORE);
  printf("%d\n", sum);

  request = start_sum();
  for (int flag = 0; flag == 0;)
    ((__typeof__(MPI_Testall)*)native("PMPI_Testall"))(1, &request, &flag, &(MPI_Status){0});
  printf("%d\n", sum);

  request = start_sum();
  int (*is_complete)(MPI_Request) = NULL;
  *(void**)&is_complete = dlsym(RTLD_DEFAULT, "MPIX_Request_is_complete");
  for (int flag = 0; flag == 0;) {
    if (is_complete != NULL) flag = is_complete(request);
    if (is_complete == NULL) MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
  }
  printf("%d\n", sum);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
