// Only MPI_COMM_WORLD returns errors. Then one occurs on no communicator (`none`), or on an earlier `copy` of the
// world.

#include <string.h>

#include "job.h"

int main(int argc, char** argv) {
  MPI_Comm copy;
  MPI_Datatype type;
  MPI_Group group;
  MPI_Init(&argc, &argv);
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  const int code =
      strcmp(argv[1], "none") == 0 ? MPI_Type_contiguous(-1, MPI_INT, &type) : MPI_Comm_remote_group(copy, &group);
  if (code != MPI_SUCCESS) puts("returned");
  MPI_Comm_free(&copy);
  MPI_Finalize();
  return 0;
}
