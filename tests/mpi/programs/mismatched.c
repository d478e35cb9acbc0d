// The last rank makes another call than the others, and prints any result that it gets.
// usage: mismatched collective|root|operator|nonblocking|invalid COUNT [returns]

#include <stdlib.h>
#include <string.h>

#include "job.h"

static int call(const char* kind, int is_odd, int* data, int count) {
  const MPI_Comm world = MPI_COMM_WORLD;
  if (strcmp(kind, "invalid") == 0) return MPI_Bcast(data, count, MPI_INT, -7, world);
  if (strcmp(kind, "root") == 0) return MPI_Bcast(data, count, MPI_INT, is_odd ? 1 : 0, world);
  if (strcmp(kind, "operator") == 0)
    return MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_INT, is_odd ? MPI_MAX : MPI_SUM, world);
  if (strcmp(kind, "nonblocking") == 0) {
    MPI_Request request;
    is_odd ? MPI_Iallreduce(MPI_IN_PLACE, data, count, MPI_INT, MPI_SUM, world, &request)
           : MPI_Ibcast(data, count, MPI_INT, 0, world, &request);
    return MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  return is_odd ? MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_INT, MPI_SUM, world)
                : MPI_Bcast(data, count, MPI_INT, 0, world);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int count = atoi(argv[2]);
  const int is_odd = rank_in(MPI_COMM_WORLD) == size_of(MPI_COMM_WORLD) - 1;
  int* data = calloc(count, sizeof *data);
  if (argc > 3) MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Barrier(MPI_COMM_WORLD);
  int error_class = MPI_SUCCESS;
  MPI_Error_class(call(argv[1], is_odd, data, count), &error_class);
  if (is_odd) puts(error_class == MPI_SUCCESS ? "got data" : error_class == MPI_ERR_OTHER ? "MPI_ERR_OTHER" : "error");
  fflush(stdout);
  check_sum(MPI_COMM_WORLD, 1);
  free(data);
  MPI_Finalize();
  return 0;
}
